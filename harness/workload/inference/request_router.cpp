#include "workload/inference/request_router.hpp"

namespace pcclab {

RequestRouter::RequestRouter(const Messenger& messenger, Callback finished)
    : messenger_(messenger),
      plan_(messenger.plan()),
      id_(messenger.transport().add_waiter(*this)),
      finished_(finished),
      source_(plan_.config().load),
      loads_(plan_.replicas().size()) {
    await_next();
}

void RequestRouter::await_next() {
    next_ = source_.next();
    if (next_) messenger_.transport().wake_at(plan_.header().start + next_->arrival, {id_});
}

/// Replicas that are equally loaded take turns.
std::uint32_t RequestRouter::choose_replica(std::size_t pool) {
    const ServingConfig& config = plan_.config();
    const std::uint32_t first = pool == 0 ? 0 : config.pools[0].replicas;
    const std::uint32_t count = config.pools[pool].replicas;
    std::uint32_t best = turns_[pool];
    for (std::uint32_t step = 1; config.router == RouterPolicy::least_loaded && step < count; ++step) {
        const std::uint32_t other = (turns_[pool] + step) % count;
        if (loads_[first + other] < loads_[first + best]) best = other;
    }
    turns_[pool] = (best + 1) % count;
    return first + best;
}

std::int64_t RequestRouter::prefill_load(const RequestRecord& record) const {
    return plan_.config().is_disaggregated() ? record.prompt : 0;
}

void RequestRouter::resume(std::uint32_t /*token*/) {
    RequestRecord& record =
        records_.emplace_back(RequestRecord{.id = static_cast<std::uint32_t>(records_.size()),
                                            .prompt = next_->prompt,
                                            .output = next_->output,
                                            .prefill_replica = choose_replica(0),
                                            .arrival = messenger_.now()});
    loads_[record.prefill_replica] += prefill_load(record);
    if (!plan_.config().is_disaggregated()) {
        record.decode_replica = record.prefill_replica;
    } else if (record.output > 1) {
        record.decode_replica = choose_replica(1);
    }
    const bool decodes = record.decode_replica != no_replica;
    if (decodes) ++loads_[record.decode_replica];
    messenger_.send(plan_.replicas()[decodes ? record.decode_replica : record.prefill_replica].leader(),
                    Assignment{*next_, record});
    await_next();
}

void RequestRouter::take(const RequestProgress& progress) {
    const RequestRecord& record = records_[progress.record.id] = progress.record;
    if (record.generated == 1) loads_[record.prefill_replica] -= prefill_load(record);
    if (record.finish == never) return;
    if (record.decode_replica != no_replica) --loads_[record.decode_replica];
    last_token_ = std::max(last_token_, record.finish);
    if (++ended_ == plan_.config().load.count) messenger_.transport().notify(finished_);
}

}  // namespace pcclab
