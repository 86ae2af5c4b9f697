// Makes a SimAI workload from a model's shape, outside any scenario.
#pragma once

#include <nlohmann/json_fwd.hpp>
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

/// Returns the size of the model and of its job, as a JSON object.
nlohmann::ordered_json describe_workload(const GeneratedWorkload& generated);

}  // namespace pcclab
