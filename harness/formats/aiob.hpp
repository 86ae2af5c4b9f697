// AICB's compute profile: the times of one layer's kernels on one GPU.
#pragma once

#include "system/files.hpp"
#include "workload/training/model.hpp"

namespace pcclab {

/// They are added up as AICB does, and like AICB's are not scaled to the model.
ComputeTimes read_aiob_profile(const fs::path& path);

}  // namespace pcclab
