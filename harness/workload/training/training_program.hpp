// Places a training job's stages and groups on its hosts.
#pragma once

#include "workload/training/training.hpp"

namespace pcclab {

std::uint32_t stage_of(const TrainingConfig& training, std::uint32_t rank);

/// Fills an empty program with the iteration. Each pipeline stage is a role, in order.
Program program_of(const TrainingConfig& training, Program program, const std::vector<HostId>& hosts);

}  // namespace pcclab
