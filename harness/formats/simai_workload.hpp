#pragma once

#include "system/files.hpp"
#include "workload/training/workload.hpp"

namespace pcclab {

/// Reads the text that AICB writes for SimAI.
TrainingWorkload read_simai_workload(const fs::path& path);

/// Whether a file's first word is one of SimAI's parallelism policies.
bool is_simai_policy(std::string_view word);
std::string simai_workload_text(const TrainingWorkload& workload);

}  // namespace pcclab
