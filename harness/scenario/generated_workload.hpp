// Makes a SimAI workload from a model's shape, outside any scenario.
#pragma once

#include <nlohmann/json_fwd.hpp>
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

/// Returns the size of the model and of its job, as a JSON object.
nlohmann::ordered_json describe_workload(const GeneratedWorkload& generated);

}  // namespace pcclab
