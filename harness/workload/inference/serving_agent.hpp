// The agents of an inference job.
#pragma once

#include "workload/inference/serving_plan.hpp"

namespace pcclab {

/// Begins one run. The first GPU of each worker gets an agent. That of a replica's first worker is also its
/// leader, and that of the first replica's is the router too.
AgentFactory begin_serving(const ServingPlan& plan);

}  // namespace pcclab
