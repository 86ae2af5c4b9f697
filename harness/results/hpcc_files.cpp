#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "results/data_files.hpp"
#include "routing/path.hpp"

namespace pcclab {
namespace {

/// HPCC's address for a node is 11.0.0.1, with the node's id in the middle two bytes.
std::uint32_t address_of(std::uint32_t id) {
    return 0x0b000001 + (id << 8);
}

std::string port_fields(const fabric::Wiring& wiring, fabric::PortId port, bool with_type) {
    const fabric::NodeId node = wiring.node_of(port);
    const char* type = wiring.topology().is_switch(node) ? " 1" : " 0";
    return fmt::format("{}{} {}", wiring.topology().id_of(node), with_type ? type : "",
                       port - wiring.first_port(node) + 1);
}

/// Joins the lines in the order of their times.
std::string in_order(std::vector<std::pair<Time, std::string>> lines) {
    std::ranges::stable_sort(lines, {}, [](const auto& line) { return line.first; });
    std::string text;
    for (const auto& line : lines) text += line.second;
    return text;
}

}  // namespace

std::string hpcc_fct_file(const Scenario& scenario, const RunRecord& record) {
    constexpr std::uint32_t first_source_port = 10000;
    const fabric::Topology& topology = scenario.topology();
    const fabric::NicSettings& nic = scenario.fabric.nic;
    std::map<std::pair<HostId, HostId>, std::uint32_t> flows_between;
    std::vector<std::pair<Time, std::string>> lines;
    for (const FlowRecord& flow : record.flows) {
        const std::uint32_t source_port = first_source_port + flows_between[{flow.from, flow.to}]++;
        if (!flow.timed() || !flow.finished()) continue;
        const std::span<const Flow> entries = scenario.jobs[flow.job]->flows();
        // HPCC's own ideal time is the base RTT, and the time of the bytes with their headers at the slowest
        // link's rate.
        const fabric::Path path{scenario.wiring.get(), flow.path};
        const Bytes on_wire = flow.size + nic.header * divide_up(flow.size.count(), nic.mtu.count());
        const Time ideal =
            flow.path.empty() ? flow.ideal : path.round_trip(nic.mtu) + path.bottleneck().time_for(on_wire);
        lines.emplace_back(
            flow.finish,
            fmt::format("{:08x} {:08x} {} {} {} {} {} {}\n", address_of(topology.id_of(flow.from)),
                        address_of(topology.id_of(flow.to)), source_port,
                        entries.empty() ? Flow{}.port : entries[flow.id].port, flow.size.count(),
                        to_nanoseconds(flow.start + scenario.hpcc.origin + Time{500}),
                        to_nanoseconds(flow.completion_time(record.end)), to_nanoseconds(ideal)));
    }
    return in_order(std::move(lines));
}

std::string hpcc_pfc_file(const Scenario& scenario, const RunRecord& record) {
    std::vector<std::pair<Time, std::string>> lines;
    for (fabric::PortId port = 0; port < record.ports.size(); ++port) {
        for (const auto& [time, paused] : record.ports[port].pause_log) {
            lines.emplace_back(time, fmt::format("{} {} {}\n", to_nanoseconds(time + scenario.hpcc.origin),
                                                 port_fields(*scenario.wiring, port, true), int{paused}));
        }
    }
    return in_order(std::move(lines));
}

std::string hpcc_qlen_file(const Scenario& scenario, const RunRecord& record) {
    std::string text;
    for (const QueueLengthHistogram& census : record.queue_histograms) {
        text += fmt::format("time: {}\n", to_nanoseconds(census.time + scenario.hpcc.origin));
        fabric::PortId port = scenario.wiring->endpoints();
        for (const std::vector<std::uint64_t>& counts : census.ports) {
            text += port_fields(*scenario.wiring, port++, false);
            for (const std::uint64_t count : counts) text += ' ' + std::to_string(count);
            text += '\n';
        }
    }
    return text;
}

}  // namespace pcclab
