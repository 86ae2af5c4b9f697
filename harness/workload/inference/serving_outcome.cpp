#include "workload/inference/serving_outcome.hpp"

namespace pcclab {

void ServingOutcome::merge(const ServingOutcome& other) {
    requests.insert(requests.end(), other.requests.begin(), other.requests.end());
    kv_group = other.kv_group;
    pipeline_group = other.pipeline_group;
    until = std::max(until, other.until);
    gaps.merge(other.gaps);
    gaps_s += other.gaps_s;
    kv_peak = std::max(kv_peak, other.kv_peak);
    replicas.insert(replicas.end(), other.replicas.begin(), other.replicas.end());
    for (const auto& [id, wait] : other.collective_waits) {
        CollectiveWait& own = collective_waits[id];
        own = {own.runs + wait.runs, own.seconds + wait.seconds};
    }
    const auto add = [](StreamWait& sum, const StreamWait& more) {
        sum = {sum.bytes + more.bytes, sum.messages_s + more.messages_s, sum.seconds + more.seconds};
    };
    add(kv_waits, other.kv_waits);
    add(pipeline_waits, other.pipeline_waits);
}

RequestSplit ServingOutcome::mean_split() const {
    const auto finished = static_cast<double>(std::ssize(requests) -
                                              std::ranges::count(requests, never, &RequestRecord::finish));
    RequestSplit split;
    for (const RequestRecord& request : requests) {
        if (request.finish == never) continue;
        split.queueing_s += to_seconds(request.queueing()) / finished;
        split.compute_s += to_seconds(request.compute) / finished;
        split.kv_transfer_s += to_seconds(request.kv_transfer) / finished;
        split.exchange_s += to_seconds(request.exchange) / finished;
    }
    return split;
}

}  // namespace pcclab
