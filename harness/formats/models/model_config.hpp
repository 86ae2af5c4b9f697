// A Hugging Face config.json, which gives the shape of a language model.
#pragma once

#include "system/files.hpp"
#include "workload/training/model.hpp"

namespace pcclab {

/// Throws InputError.
TransformerModel read_model_config(const fs::path& path);

}  // namespace pcclab
