#include "backend/packet/control_network.hpp"

#include <algorithm>

#include "backend/packet/deployment.hpp"

namespace pcclab {

void ControlNetwork::post(Time now, ControlMessage message) {
    const Time visit = round_up(now + Time{1}, deployment_.fabric().wiring().lookahead());
    assert(message.arrival >= visit && "a message takes at least the lookahead");
    const std::scoped_lock lock{mutex_};
    posted_.push_back(std::move(message));
    next_visit_ = std::min(next_visit_, visit);
}

void ControlNetwork::visit(Time /*now*/) {
    std::ranges::stable_sort(posted_, {}, [](const ControlMessage& one) {
        return std::pair{one.arrival, one.from};
    });
    for (ControlMessage& message : posted_) {
        const std::uint32_t server = deployment_.scenario().topology().server_of(message.to);
        deployment_.nodes()[server].transport.deliver(std::move(message));
        deployment_.fabric().refresh_server(server);
    }
    posted_.clear();
    next_visit_ = never;
}

}  // namespace pcclab
