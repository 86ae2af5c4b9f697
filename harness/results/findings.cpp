#include "results/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "scenario/selection.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using fabric::NodeId;
using fabric::PortId;

constexpr std::size_t shown = 3;

class Explainer {
public:
    Explainer(const Scenario& scenario, const RunRecord& record)
        : scenario_(scenario),
          wiring_(*scenario.wiring),
          record_(record),
          ports_(record.ports),
          flows_through_(ports_.size()) {
        for (const FlowRecord& flow : record.flows) {
            for (const PortId port : flow.path) ++flows_through_[port];
        }
    }

    std::vector<Finding> run() {
        for (const auto& [kind, text] : record_.firmware_warnings)
            findings_.push_back({"firmware-" + kind, text});
        explain_idleness();
        explain_pauses();
        explain_near_pauses();
        explain_cores();
        explain_losses();
        explain_plot();
        if (record_.measured()) {
            explain_collisions();
            explain_hot_links();
        } else if (scenario_.measure_from > scenario_.origin()) {
            add("unmeasured", fmt::format("The run ended at {}, before measure_from, so there are no figures "
                                          "for goodput, fairness, queues and pauses.",
                                          rounded_text(record_.end)));
        }
        return std::move(findings_);
    }

private:
    void add(const char* kind, std::string text) { findings_.push_back({kind, std::move(text)}); }

    /// Returns the few ports with the highest score, of those that score above 0.
    template <class Score>
    std::vector<PortId> top_ports(Score score, std::size_t count = shown) const {
        std::vector<std::pair<double, PortId>> scored;
        for (PortId port = 0; port < ports_.size(); ++port) {
            if (const double value = score(port); value > 0) scored.emplace_back(-value, port);
        }
        std::ranges::sort(scored);
        std::vector<PortId> ports;
        for (std::size_t i = 0; i < std::min(count, scored.size()); ++i) ports.push_back(scored[i].second);
        return ports;
    }

    double utilisation(PortId port) const {
        return std::min(1.0, gigabits_per_second(ports_[port].sent, record_.end - record_.measure_from) /
                                 wiring_.link(port).rate.gbps());
    }

    void explain_idleness() {
        if (std::ranges::none_of(scenario_.loads, &JobLoad::uses_network)) {
            add("idle",
                "Nothing left the server: all traffic stayed on NVLink, so no packet was sent and the "
                "firmware never ran.");
        } else if (record_.firmware.rate_changes == 0 && record_.completed()) {
            add("idle", fmt::format("The firmware never acted: it changed no flow's rate, {}.",
                                    record_.packets.cnp == 0
                                        ? "and this traffic brought no CNP, so the run says nothing about "
                                          "its congestion control"
                                        : "although receivers sent " + counted(record_.packets.cnp, "CNP")));
        }
    }

    void explain_pauses() {
        const auto first = std::ranges::min_element(ports_, {}, &PortRecord::first_pause);
        if (first == ports_.end() || first->first_pause == never) return;
        const auto paused = static_cast<PortId>(first - ports_.begin());
        const auto count = static_cast<std::size_t>(
            std::ranges::count_if(ports_, [](const PortRecord& port) { return port.all_pauses != 0; }));
        std::string text =
            fmt::format("Pauses began at {}, when {} paused {}, and reached {}.",
                        rounded_text(first->first_pause - scenario_.origin()),
                        wiring_.topology().name_of(wiring_.peer_node(paused)),
                        wiring_.topology().name_of(wiring_.node_of(paused)), counted(count, "port"));
        std::vector<PortId> roots;
        const Delays& sources = record_.delays.pause_sources;
        for (const auto& entry : sources) {
            if (entry.first.kind == DelayKind::pause) roots.push_back(entry.first.port);
        }
        if (!sources.empty()) {
            const Delay& main =
                std::ranges::max_element(sources, {}, [](const auto& entry) { return entry.second; })->first;
            text += main.kind == DelayKind::pause_storm
                        ? fmt::format(" Behind most of them is a pause storm from {}.",
                                      wiring_.name_of(main.port))
                        : fmt::format(" Behind most of them is the queue at {}, which reached {}.",
                                      wiring_.name_of(main.port), rounded_text(ports_[main.port].peak_queue));
        }
        add("pauses", text + extent_of_pause_log());
        if (!sources.empty()) explain_victims(roots);
    }

    std::string extent_of_pause_log() const {
        std::uint64_t all = 0;
        std::uint64_t logged = 0;
        for (const PortRecord& port : ports_) {
            all += port.all_pauses;
            logged += static_cast<std::uint64_t>(
                std::ranges::count_if(port.pause_log, &fabric::PauseEvent::paused));
        }
        if (logged == all) return {};
        return fmt::format(" pauses.csv has {} of the {}, the first of each port.", with_commas(logged),
                           with_commas(all));
    }

    void explain_plot() {
        if (!scenario_.plot || !scenario_.plot->flows.is_given()) return;
        const DelayRecord& delays = record_.delays;
        if (delays.flows_chosen == 0) {
            add("plot",
                "No flow across the network matches plot.flows, so none is plotted. flows.csv lists them.");
        } else if (delays.flows_chosen > delays.flows.size()) {
            add("plot", fmt::format("Of the {} that match plot.flows, {} that lost most time are plotted.",
                                    counted(delays.flows_chosen, "flow"), delays.flows.size()));
        }
    }

    void explain_victims(std::vector<PortId> roots) {
        std::ranges::sort(roots);
        std::vector<std::pair<Time, const FlowRecord*>> victims;
        for (const FlowRecord& flow : record_.flows) {
            Time longest{};
            for (const PortId port : flow.path) {
                if (ports_[port].first_pause < flow.finish) {
                    longest = std::max(longest, ports_[port].all_paused);
                }
            }
            const auto is_root = [&](PortId port) { return std::ranges::binary_search(roots, port); };
            if (longest > Time{} && std::ranges::none_of(flow.path, is_root)) {
                victims.emplace_back(longest, &flow);
            }
        }
        if (victims.empty()) return;
        const auto& [time, worst] =
            *std::ranges::max_element(victims, {}, [](const auto& victim) { return victim.first; });
        add("pause-victims",
            fmt::format("Pauses held up {} that did not cross the congested ports. Worst off was {} to {}, "
                        "on a link that was paused for {}.",
                        counted(victims.size(), "flow"), wiring_.topology().name_of(worst->from),
                        wiring_.topology().name_of(worst->to), rounded_text(time)));
    }

    void explain_near_pauses() {
        constexpr double near = 0.5;
        const auto nearness = [&](PortId port) {
            return ports_[port].nearest_to_pause >= near && ports_[wiring_.peer(port)].all_pauses == 0
                       ? ports_[port].nearest_to_pause
                       : 0;
        };
        for (const PortId port : top_ports(nearness)) {
            add("near-pause",
                fmt::format("{} came near a pause: what it took in filled {:.0f}% of its PFC threshold.",
                            wiring_.name_of(port), 100 * nearness(port)));
        }
    }

    void explain_cores() {
        const FirmwareCounts& firmware = record_.firmware;
        const double share =
            to_seconds(firmware.saturated) / to_seconds(record_.ending.time - scenario_.origin());
        constexpr double notable = 0.1;
        if (firmware.dropped == 0 && !(share >= notable)) return;
        add("cores", fmt::format("All the cores of one NIC were busy for {}, {:.0f}% of the run. Over all "
                                 "NICs, {} merged while waiting and {} were dropped.",
                                 rounded_text(firmware.saturated), 100 * share,
                                 counted(firmware.merged, "event"), with_commas(firmware.dropped)));
    }

    void explain_losses() {
        const fabric::PacketCounts& packets = record_.packets;
        if (packets.dropped == 0 && packets.retransmitted == 0) return;
        add("loss", fmt::format("The fabric lost {}{}, and senders repeated {}, with {}.",
                                counted(packets.dropped, "packet"),
                                packets.trimmed != 0 ? " and trimmed " + with_commas(packets.trimmed) : "",
                                with_commas(packets.retransmitted), counted(packets.timeouts, "timeout")));
    }

    /// Returns the mean load on those ports of this port's switch that lead to the same tier.
    double mean_of_uplinks(PortId port) const {
        const NodeId node = wiring_.node_of(port);
        double total = 0;
        double count = 0;
        for (PortId other = wiring_.first_port(node); other < wiring_.first_port(node + 1); ++other) {
            if (wiring_.tier(wiring_.peer_node(other)) != wiring_.tier(wiring_.peer_node(port))) continue;
            total += ports_[other].sent.bits();
            ++count;
        }
        return total / count;
    }

    void explain_collisions() {
        if (scenario_.fabric.switches.routing != fabric::Routing::ecmp ||
            scenario_.fabric.switches.moves_qps())
            return;
        constexpr double uneven = 1.4;
        const auto excess = [&](PortId port) {
            const NodeId node = wiring_.node_of(port);
            const bool is_uplink = wiring_.topology().is_switch(node) &&
                                   wiring_.tier(wiring_.peer_node(port)) >= wiring_.tier(node);
            // Only a queue shows that the flows were there at the same time.
            if (!is_uplink || flows_through_[port] < 2 ||
                ports_[port].peak_queue < scenario_.fabric.nic.largest_frame() * 8) {
                return 0.0;
            }
            const double ratio = ports_[port].sent.bits() / mean_of_uplinks(port);
            return ratio >= uneven ? ratio : 0;
        };
        const std::vector<PortId> ports = top_ports(excess, ports_.size());
        if (ports.empty()) return;
        add("collision",
            fmt::format("ECMP hashes collided on {}. Worst was {}: {} put {:.1f} times the mean of that "
                        "switch's uplinks on it. "
                        R"(More QPs, or switch.routing = "static" or "spray", would spread them.)",
                        counted(ports.size(), "uplink"), wiring_.name_of(ports[0]),
                        counted(flows_through_[ports[0]], "flow"), excess(ports[0])));
    }

    void explain_hot_links() {
        // Among full links, the one with a queue is the bottleneck.
        constexpr double nearly_full = 0.8;
        const auto heat = [&](PortId port) {
            return flows_through_[port] == 0 || utilisation(port) < nearly_full
                       ? 0
                       : utilisation(port) * std::log(2 + ports_[port].mean_queue / 1e4);
        };
        for (const PortId port : top_ports(heat)) {
            std::string text = fmt::format("Hot link: {} was {:.0f}% busy, with {}", wiring_.name_of(port),
                                           100 * utilisation(port), counted(flows_through_[port], "flow"));
            if (ports_[port].mean_queue >= 1) {
                text += " and a mean queue of " + rounded_text(Bytes{std::llround(ports_[port].mean_queue)});
            }
            add("hot-link", text + '.');
        }
    }

    const Scenario& scenario_;
    const fabric::Wiring& wiring_;
    const RunRecord& record_;
    const std::vector<PortRecord>& ports_;
    std::vector<std::uint32_t> flows_through_;
    std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> findings_of_packets(const Scenario& scenario, const RunRecord& record) {
    return Explainer{scenario, record}.run();
}

void add_finding(Json& summary, const Finding& finding) {
    summary["findings"].push_back({{"kind", finding.kind}, {"text", finding.text}});
}

}  // namespace pcclab
