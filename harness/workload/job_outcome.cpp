#include "workload/job_outcome.hpp"

#include <algorithm>
#include <cassert>

namespace pcclab {

void JobOutcome::merge(const JobOutcome& other) {
    assert((!log || !other.log || log == other.log) && "the ranks of one run share one log");
    finish = std::max(finish, other.finish);
    waiting.insert(waiting.end(), other.waiting.begin(), other.waiting.end());
    if (!log) log = other.log;
    for (const auto& [name, count] : other.counts) counts[name] += count;
    for (const auto& [name, histogram] : other.latencies) latencies[name].merge(histogram);
}

}  // namespace pcclab
