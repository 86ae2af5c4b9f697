// What a run of a job produced. Each agent has a part of it, and the parts merge.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "units/units.hpp"

namespace pcclab {

class ProgramLog;
class State;
struct ServingOutcome;

struct JobOutcome {
    /// Adds another part of the same run. Only `waiting` depends on the order of the parts.
    void merge(const JobOutcome& other);
    /// Lists all but the log.
    void list_state(State& state);

    /// When the last agent finished, or `never` if one has not.
    Time finish{};
    /// A sentence for each thing that an agent was still waiting for when the run ended.
    std::vector<std::string> waiting;
    /// The log that a program's ranks share. It is null if the job has no program, or has not run.
    std::shared_ptr<const ProgramLog> log;
    /// Only an inference job has this.
    std::shared_ptr<ServingOutcome> serving;
};

}  // namespace pcclab
