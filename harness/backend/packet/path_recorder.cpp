#include "backend/packet/path_recorder.hpp"

#include "units/count_of.hpp"

namespace pcclab {

std::vector<fabric::PortId> PathRecorder::choices_of(const fabric::QpSpec& spec) const {
    constexpr std::size_t most_paths = 16;
    const fabric::Wiring& wiring = deployment_.fabric().wiring();
    const fabric::NodeId leaf = wiring.peer_node(spec.ends.source);
    std::vector<fabric::PortId> ports;
    if (spec.planes > 1) {
        for (std::uint32_t plane = 0; plane < spec.planes; ++plane) ports.push_back(spec.ends.source + plane);
    } else if (wiring.topology().is_switch(leaf)) {
        for (const fabric::LocalPort hop :
             deployment_.scenario().routes->next_hops(leaf, spec.ends.destination))
            ports.push_back(wiring.first_port(leaf) + hop);
    }
    ports.resize(ports.size() < 2 ? 0 : std::min(most_paths, ports.size()));
    return ports;
}

std::vector<fabric::PortId> PathRecorder::first_choices() {
    for (std::uint32_t server = deployment_.fabric().first_server(); deployment_.has_node(server); ++server) {
        const auto& qps = deployment_.node(server).transport.send_qps();
        for (std::size_t& next = looked_at_[server]; next < qps.size(); ++next) {
            if (!qps[next].spec || qps[next].spec->label.signals()) continue;
            if (std::vector<fabric::PortId> ports = choices_of(*qps[next].spec); !ports.empty()) return ports;
        }
    }
    return {};
}

Bytes PathRecorder::sent_by(fabric::PortId port) const {
    const fabric::Fabric& fabric = deployment_.fabric();
    return fabric.ask_at(port, [&] { return fabric.port(port).bytes_sent(); });
}

void PathRecorder::sample(std::size_t interval) {
    if (!deployment_.scenario().fabric.nic.is_uet()) return;
    if (paths_.empty()) {
        for (const std::vector<fabric::PortId>& ports : deployment_.processes().collect(first_choices())) {
            for (const fabric::PortId port : ports)
                paths_.push_back({port, interval == 0 ? Bytes{} : sent_by(port)});
            if (!paths_.empty()) break;
        }
    }
    for (Path& path : paths_) path.sent.sample(interval, count_of(sent_by(path.port) - path.before));
}

void PathRecorder::halve() {
    for (Path& path : paths_) path.sent.halve();
}

Panel PathRecorder::panel(Time start, std::span<const Time> times) const {
    constexpr double bytes_to_gigabits = 8e-9;
    Panel panel{"path_load", "Load by path, on the ports among which one flow chooses", "Gb/s"};
    for (const Path& path : paths_)
        panel.lines.push_back(path.sent.line(deployment_.fabric().wiring().name_of(path.port),
                                             bytes_to_gigabits, start, times));
    return panel;
}

}  // namespace pcclab
