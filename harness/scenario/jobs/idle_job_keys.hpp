// The keys of a job that its kind or its other keys make idle.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

/// Returns why a key such as "job.0.pxn" has no effect in its job, or null if it has one.
const Limitation* why_idle_in_job(const Scenario& scenario, std::string_view key);

}  // namespace pcclab
