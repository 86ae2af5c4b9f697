// Places a training job's stages and groups on its hosts.
#pragma once

#include "workload/training/training.hpp"

namespace pcclab {

/// Fills an empty program with the iteration. Each pipeline stage is a role, in order.
Program program_of(const TrainingConfig& training, Program program, const std::vector<HostId>& hosts);

}  // namespace pcclab
