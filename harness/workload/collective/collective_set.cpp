#include "workload/collective/collective_set.hpp"

#include <tuple>

#include "workload/exchange/token_routing.hpp"

namespace pcclab {
namespace {

template <class T>
bool points_to_less(const std::shared_ptr<const T>& one, const std::shared_ptr<const T>& other) {
    return other && one != other && (!one || *one < *other);
}

}  // namespace

bool CollectiveCall::operator<(const CollectiveCall& other) const {
    const auto fields = [](const CollectiveCall& call) {
        return std::tie(call.operation, call.size, call.slot, call.parallelism, call.root);
    };
    if (fields(*this) != fields(other)) return fields(*this) < fields(other);
    return is_exchange(operation) ? points_to_less(exchange, other.exchange)
                                  : points_to_less(splits, other.splits);
}

CollectiveCall exchange_call(Operation operation, std::shared_ptr<const ExpertExchange> exchange,
                             std::uint32_t slot) {
    const Bytes size = exchange->size(operation);
    return {operation, size, slot, Parallelism::ep, 0, nullptr, std::move(exchange)};
}

const Communicator* CollectiveSet::communicator(std::uint32_t id, const std::vector<HostId>& hosts,
                                                std::optional<ConnectionOptions> options) {
    if (hosts.size() < 2) return nullptr;
    const Communicator*& known = by_hosts_[{id, hosts}];
    if (known == nullptr) {
        known = &communicators_.emplace_back(job_, id, hosts, routes_->wiring().topology(),
                                             options.value_or(tuning_.nccl.connections),
                                             static_cast<std::uint32_t>(communicators_.size()));
    }
    return known;
}

const Collective& CollectiveSet::collective(CollectiveCall call, const Communicator& group,
                                            std::int64_t times) {
    call.slot = 0;
    const Collective*& known = known_[{group.serial(), call}];
    if (known != nullptr) return *known;
    Collective& made = collectives_.emplace_back(Collective{.operation = call.operation,
                                                            .size = call.size,
                                                            .group = &group,
                                                            .root = call.root,
                                                            .splits = call.splits,
                                                            .parallelism = call.parallelism,
                                                            .job = job_,
                                                            .id = static_cast<std::uint32_t>(times_.size())});
    if (call.exchange) {
        std::shared_ptr<const TokenRouting>& routing = routings_[{group.serial(), *call.exchange}];
        if (!routing) routing = std::make_shared<const TokenRouting>(*call.exchange, group);
        made.routing = routing;
    }
    made.method = choose_method(made, tuning_, *routes_);
    times_.push_back(times);
    known = &made;
    return made;
}

}  // namespace pcclab
