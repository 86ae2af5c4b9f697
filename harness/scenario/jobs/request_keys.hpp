// The keys that give an inference job its requests.
#pragma once

#include "scenario/jobs/job_keys.hpp"
#include "workload/inference/request.hpp"

namespace pcclab {

struct JobRequests {
    /// A request, and where it was given.
    struct Example {
        Request request;
        Origin origin;
    };

    RequestLoad load;
    /// These have the longest prompt, and the longest prompt and answer of those that decode.
    Example longest_prompt;
    std::optional<Example> longest;
    /// The trace had so many failed requests, and a coarse clock gave so many the time of the one before.
    std::uint64_t failed = 0;
    std::uint64_t spread = 0;
};

/// Throws InputError.
JobRequests read_requests(JobKeys& job);

}  // namespace pcclab
