#include "fabric/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "routing/deadlock.hpp"
#include "routing/path.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab::fabric {
namespace {

/// A blocked port waits for the blocked ports of the next switch that hold the packets it sent.
std::vector<PortId> waits_for(const Fabric& fabric, PortId port) {
    const PortId peer = fabric.wiring().peer(port);
    if (peer < fabric.wiring().endpoints()) return {};
    return fabric.ask_at(peer, [&] {
        const Switch& next = fabric.switch_at(peer);
        std::vector<PortId> ports = next.blocked_behind(fabric.local(peer));
        for (PortId& local : ports) local += next.first_port();
        return ports;
    });
}

/// Returns the ports of all processes that pass the test, in order.
std::vector<PortId> ports_where(const Fabric& fabric, const std::function<bool(const Port&)>& passes) {
    std::vector<PortId> ports;
    for (PortId port = 0; port < fabric.wiring().ports(); ++port) {
        if (fabric.owns(port) && passes(fabric.port(port))) ports.push_back(port);
    }
    ports = fabric.processes().join(std::move(ports));
    std::ranges::sort(ports);
    return ports;
}

std::vector<PortId> find_pause_cycle(const Fabric& fabric) {
    std::vector<PortId> blocked = ports_where(fabric, [](const Port& port) { return port.blocked() != 0; });
    std::erase_if(blocked, [&](PortId port) { return port < fabric.wiring().endpoints(); });
    std::ranges::reverse(blocked);
    return find_cycle(fabric.wiring(), std::move(blocked),
                      [&](PortId port) { return waits_for(fabric, port); });
}

/// Keeps the first few causes of one kind, and counts the others.
class CauseList {
public:
    void add(const std::string& text) {
        if (known_.insert(text).second && lines_.size() < shown) lines_.push_back(text);
    }

    /// Makes this the list of all processes, of which each has added the causes of its own servers.
    void join(const Processes& processes) {
        lines_ = processes.join(std::move(lines_));
        lines_.resize(std::min(lines_.size(), shown));
        for (std::set<std::string>& known : processes.collect(known_)) known_.merge(known);
    }

    void append_to(std::vector<std::string>& causes) const {
        causes.insert(causes.end(), lines_.begin(), lines_.end());
        if (known_.size() > shown) {
            causes.push_back(fmt::format("and {} more like that", with_commas(known_.size() - shown)));
        }
    }

private:
    static constexpr std::size_t shown = 3;
    std::set<std::string> known_;
    std::vector<std::string> lines_;
};

void explain_flow_control(const Fabric& fabric, std::vector<std::string>& causes) {
    const Wiring& wiring = fabric.wiring();
    if (const std::vector<PortId> cycle = find_pause_cycle(fabric); !cycle.empty()) {
        const bool by_credit = fabric.settings().switches.flow_control == FlowControl::credit;
        std::string text = fmt::format("a {} deadlock: each port of this cycle waits for the next",
                                       by_credit ? "credit" : "PFC");
        for (const PortId port : cycle) text += "\n    " + wiring.name_of(port);
        causes.push_back(text);
    }
    CauseList storms;
    for (const PortId port : ports_where(fabric, &Port::storming))
        storms.add(wiring.name_of(port) + " is sending a PFC pause storm");
    storms.append_to(causes);
}

void explain_qps(const Fabric& fabric, std::vector<std::string>& causes) {
    const Wiring& wiring = fabric.wiring();
    const auto name_of = [&](Endpoint endpoint) {
        return wiring.topology().name_of(wiring.node_of(endpoint));
    };
    CauseList unreachable;
    CauseList starved;
    for (const auto& server : fabric.servers()) {
        for (const auto& nic : server->nics()) {
            for (QpIndex index = 0; index < nic->requester().qps(); ++index) {
                const Requester::QpStatus qp = nic->requester().status(index);
                const auto [source, destination] = qp.spec.ends;
                if (!qp.busy) continue;
                if (!spread_over_planes(fabric.routes(), qp.spec.ends, 0, [](PortId, double) {})) {
                    unreachable.add(
                        fmt::format("{} is unreachable from {}: a link or switch on every path between the "
                                    "QP's ports is down",
                                    name_of(destination), name_of(source)));
                } else if (qp.window == Bytes{}) {
                    starved.add(fmt::format("the firmware left the flow from {} to {} with a window of 0",
                                            name_of(source), name_of(destination)));
                } else if (qp.rate.gbps() < 1e-5 * wiring.link(source).rate.gbps()) {
                    starved.add(fmt::format("the firmware left the flow from {} to {} at a rate of {}",
                                            name_of(source), name_of(destination), rounded_text(qp.rate)));
                }
            }
        }
    }
    for (CauseList* list : {&unreachable, &starved}) {
        list->join(fabric.processes());
        list->append_to(causes);
    }
}

}  // namespace

std::vector<std::string> diagnose_stall(const Fabric& fabric) {
    std::vector<std::string> causes;
    explain_flow_control(fabric, causes);
    explain_qps(fabric, causes);
    return causes;
}

}  // namespace pcclab::fabric
