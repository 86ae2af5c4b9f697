// Makes a SimAI workload from a model's shape, outside any scenario.
#pragma once

#include <string>

#include "document/value.hpp"
#include "workload/training/model.hpp"
#include "workload/training/workload.hpp"

namespace pcclab {

struct GeneratedWorkload {
    TransformerModel model;
    TrainingWorkload workload;
    /// The workload in SimAI's format.
    std::string text;
};

/// `job` holds the keys of a training job that names a model. Throws InputError.
GeneratedWorkload generate_workload(const Value& job);

/// Writes the workload's text. Throws InputError rather than replace a file that is not a workload.
void save_workload(const GeneratedWorkload& generated, const fs::path& path);

}  // namespace pcclab
