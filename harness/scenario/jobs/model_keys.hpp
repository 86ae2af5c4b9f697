// A workload that is made from a model's shape, for a scenario's job and for `workload generate`.
#pragma once

#include "scenario/keys.hpp"
#include "workload/training/generator.hpp"

namespace pcclab {

/// Reads `model`, which is a preset, a config.json or a shape. A file is kept in the scenario.
TransformerModel read_model(Section& keys, Scenario& scenario);

/// Reads `recompute`, in which true stands for "full".
Recompute read_recompute(Section& keys, Recompute recompute);

/// Reads `tp`, `pp`, `ep`, and `dp` or `gpus`, over the defaults in `plan`. Where nothing gives the number of
/// GPUs, it is `available`.
ParallelPlan read_plan(Section& keys, ParallelPlan plan, std::uint32_t available, const Origin& origin);

/// Sets the pipeline's schedule, micro-batches and chunks, which hold their defaults. Throws InputError if
/// they do not go together, and adds a remark on chunks that the schedule does not use.
void read_pipeline(Section& keys, Pipeline& pipeline, std::optional<Schedule> schedule, std::uint32_t chunks,
                   const Origin& origin, std::vector<std::string>& remarks);

/// Throws InputError if a stage of `layers` has too few for the chunks.
void check_chunks(const Section& keys, std::uint32_t layers, std::uint32_t chunks, const Origin& origin);

struct ModelWorkload {
    TransformerModel model;
    TrainingWorkload workload;
};

/// Reads a model and its plan, and makes their workload. The files that it reads are kept in the scenario.
ModelWorkload read_model_workload(Section& keys, Scenario& scenario, std::uint32_t available);

}  // namespace pcclab
