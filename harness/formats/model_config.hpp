// A Hugging Face config.json.
#pragma once

#include "system/files.hpp"
#include "workload/training/model.hpp"

namespace pcclab {

Model read_model_config(const fs::path& path);

}  // namespace pcclab
