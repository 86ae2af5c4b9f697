// What a run of an inference job produced. Each agent has a part of it, and the parts merge.
#pragma once

#include "workload/inference/request.hpp"
#include "workload/latency_histogram.hpp"

namespace pcclab {

class Communicator;

/// The parts of a request's time.
struct RequestSplit {
    double queueing_s = 0;
    double compute_s = 0;
    double kv_transfer_s = 0;
    double exchange_s = 0;
};

struct ServingOutcome {
    /// These sum what requests waited for, so a step counts once for each request that was in it.
    struct CollectiveWait {
        double runs = 0;
        double seconds = 0;
    };
    struct StreamWait {
        /// The wait could be no shorter than one connection takes over these bytes, and the scheduler's
        /// messages take this long.
        double bytes = 0;
        double messages_s = 0;
        double seconds = 0;
    };

    struct Step {
        Time start;
        Time end;
        std::int64_t prefilled;
        std::int64_t decoded;
    };
    /// A replica lists its first steps.
    struct ReplicaLog {
        std::uint32_t replica;
        std::uint64_t steps = 0;
        std::vector<Step> first_steps;
    };

    void merge(const ServingOutcome& other);
    /// Returns the means over the requests that finished.
    RequestSplit mean_split() const;

    /// The requests that have arrived, in that order.
    std::vector<RequestRecord> requests;
    /// This is the latest time that an agent saw.
    Time until{};
    /// These are the gaps between the tokens of all requests, and their sum.
    LatencyHistogram gaps;
    double gaps_s = 0;
    /// This is the greatest share of its KV memory that a TP group had in use.
    double kv_peak = 0;
    std::vector<ReplicaLog> replicas;

    /// The key is a collective's id.
    std::map<std::uint32_t, CollectiveWait> collective_waits;
    StreamWait kv_waits;
    StreamWait pipeline_waits;
    const Communicator* kv_group = nullptr;
    const Communicator* pipeline_group = nullptr;
};

}  // namespace pcclab
