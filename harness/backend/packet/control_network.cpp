#include "backend/packet/control_network.hpp"

#include <algorithm>

#include "backend/packet/deployment.hpp"

namespace pcclab {

void ControlNetwork::post(Time now, ControlMessage message) {
    const Time visit = round_up(now + Time{1}, deployment_.fabric().wiring().lookahead());
    assert(message.arrival >= visit && "a message takes at least the lookahead");
    const std::scoped_lock lock{mutex_};
    posted_.push_back(std::move(message));
    due_.note(visit);
}

void ControlNetwork::visit(Time /*now*/) {
    fabric::Fabric& fabric = deployment_.fabric();
    posted_ = fabric.processes().join(std::move(posted_));
    std::ranges::stable_sort(posted_, {}, [](const ControlMessage& one) {
        return std::pair{one.arrival, one.from};
    });
    for (ControlMessage& message : posted_) {
        const std::uint32_t server = deployment_.scenario().topology().server_of(message.to);
        if (!deployment_.has_node(server)) continue;
        deployment_.node(server).transport.deliver(std::move(message));
        fabric.refresh_server(server);
    }
    posted_.clear();
    due_.reset();
    fabric.agree();
}

/// The first process takes over the messages that wait.
void ControlNetwork::list_state(State& state) {
    const Processes& processes = deployment_.fabric().processes();
    if (!state.is_reading()) posted_ = processes.join(std::move(posted_), Processes::Audience::first);
    state(posted_, due_);
    if (!processes.is_first()) posted_.clear();
}

}  // namespace pcclab
