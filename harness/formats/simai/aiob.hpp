// AICB's compute profile: the times of one layer's kernels on one GPU.
#pragma once

#include "system/files.hpp"
#include "workload/training/generator.hpp"

namespace pcclab {

/// Adds up the kernels' times as AICB does, which does not scale them to the model. Throws InputError.
ComputeTimes read_aiob_profile(const fs::path& path);

}  // namespace pcclab
