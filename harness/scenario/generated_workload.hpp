// Makes a SimAI workload from a model's shape, outside any scenario.
#pragma once

#include <string>

#include "document/value.hpp"
#include "workload/training/generator.hpp"

namespace pcclab {

struct GeneratedWorkload {
    TransformerModel model;
    TrainingWorkload workload;
    /// The workload in SimAI's format.
    std::string text;
};

/// `job` holds the keys of a training job that names a model, or gives its shape as the text of a TOML table.
/// Throws InputError.
GeneratedWorkload generate_workload(Value job);

/// Writes the workload's text. Throws InputError rather than replace a file that is not a workload.
void save_workload(const GeneratedWorkload& generated, const fs::path& path);

}  // namespace pcclab
