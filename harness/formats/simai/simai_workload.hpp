// The workload text that AICB writes for SimAI: a header with the parallelism, a count, and a line for each
// layer with its compute times and collectives.
#pragma once

#include "formats/file_format.hpp"
#include "workload/training/workload.hpp"

namespace pcclab {

extern const FileFormat simai_workload_format;

/// Throws InputError.
TrainingWorkload read_simai_workload(const fs::path& path);
std::string simai_workload_text(const TrainingWorkload& workload);

}  // namespace pcclab
