#include "workload/job_outcome.hpp"

#include <algorithm>
#include <cassert>

#include "state/state.hpp"
#include "workload/collective/communicator.hpp"
#include "workload/inference/serving_outcome.hpp"

namespace pcclab {

void JobOutcome::merge(const JobOutcome& other) {
    assert((!log || !other.log || log == other.log) && "the ranks of one run share one log");
    finish = std::max(finish, other.finish);
    waiting.insert(waiting.end(), other.waiting.begin(), other.waiting.end());
    if (!log) log = other.log;
    if (!other.serving) return;
    if (!serving) serving = std::make_shared<ServingOutcome>();
    serving->merge(*other.serving);
}

void JobOutcome::list_state(State& state) {
    state(finish, waiting, serving);
}

}  // namespace pcclab
