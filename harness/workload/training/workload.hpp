// One training iteration, as SimAI describes it, and its cut into micro-batches and layers.
#pragma once

#include <string>
#include <vector>

#include "workload/training/layer_kinds.hpp"
#include "workload/training/schedule.hpp"

namespace pcclab {

/// How a job's GPUs are divided. The dense layers have TP x CP x DP ranks in each stage, and the experts
/// divide the same ranks anew, as expert TP x EP x expert DP.
struct ParallelPlan {
    std::uint32_t dp() const { return dense_dp() / cp; }
    /// These two count the ranks that hold the same dense weights, and the same expert.
    std::uint32_t dense_dp() const { return gpus / tp / pp; }
    std::uint32_t expert_dp() const { return gpus / etp() / ep / pp; }
    std::uint32_t etp() const { return expert_tp != 0 ? expert_tp : tp; }
    /// Returns whether the expert groups are other than parts of the DP groups.
    bool is_folded() const { return cp != 1 || etp() != tp; }
    /// Returns the least number of GPUs, of which every other is a multiple.
    std::uint64_t least_gpus() const;
    /// Returns the product of degrees that does not divide the GPUs, such as "TP 2 x PP 4 x EP 8".
    std::string misfit() const;
    /// Returns the parameters that a GPU's optimiser updates, times dense_dp().
    double optimized(const GpuParameters& held) const { return held.dense + held.experts * etp() * ep / tp; }

    /// The number of GPUs is 0 if it is not known.
    std::uint32_t gpus = 0;
    std::uint32_t tp = 1;
    std::uint32_t ep = 1;
    std::uint32_t pp = 1;
    std::uint32_t cp = 1;
    /// This is 0 where the experts have the attention's degree.
    std::uint32_t expert_tp = 0;
};

/// Says what the backward pass computes again: nothing, the attention's scores, or each layer's whole forward
/// pass with its collectives.
enum class Recompute : std::uint8_t { none, selective, full };
inline constexpr auto recompute_names = std::to_array<Named<Recompute>>({
    {Recompute::none, "none"},
    {Recompute::selective, "selective"},
    {Recompute::full, "full"},
});

/// A line of a workload: a layer, or a part of one.
struct WorkloadLine {
    struct Column {
        Time compute{};
        std::optional<Operation> operation;
        Parallelism group = Parallelism::tp;
        Bytes size;

        bool operator==(const Column&) const = default;
    };
    enum ColumnIndex : std::uint8_t { forward, input_gradient, weight_gradient };
    static constexpr std::size_t column_count = 3;

    std::string name;
    std::array<Column, column_count> columns;
    Time update{};
};

/// A prologue, a block of lines for each micro-batch of one stage, and an epilogue. All ranks share it.
struct TrainingWorkload {
    /// AICB writes 1 ns for every layer when it has no profile.
    bool has_placeholder_times() const;
    /// Returns one rank's compute time. It is in seconds, since a file may ask for more than a Time holds.
    double compute_s() const;

    std::string policy = "HYBRID_TRANSFORMER_FWD_IN_BCKWD";
    ParallelPlan plan;
    /// SimAI calls these two `vpp` and `ga`. They are 0 if they are not given.
    std::uint32_t layers_per_stage = 0;
    std::uint32_t microbatches = 0;
    /// What a rank passes to the next stage, which SimAI calls `pp_comm`.
    Bytes activation;
    std::optional<Schedule> schedule;
    std::uint32_t chunks = 0;
    std::vector<std::uint32_t> stage_layers;
    /// Without this, the layers are taken to be alike in their parameters, and every stage has the block's.
    std::optional<LayerKinds> layer_kinds;
    bool overlap_gradients = false;
    /// The lines' times have selective recomputation already, and not a full one.
    Recompute recompute = Recompute::none;
    /// If this is set, the AlltoAlls of the EP groups are its dispatches and combines.
    std::optional<ExpertExchange> deepep;
    /// Where the compute times are from, if the file says.
    std::string compute_source;
    std::vector<WorkloadLine> lines;
    /// What the file asks for and will not get.
    std::vector<std::string> remarks;
};

inline constexpr std::string_view embedding_line = "embedding_layer";

/// A workload's lines, divided into a prologue, one micro-batch's block of layers, and an epilogue.
struct LayerLayout {
    /// Returns nothing if the lines are not a block for each micro-batch. The last block stands for all, so
    /// blocks that differ in their numbers are cut only if there is a pipeline to run.
    static std::optional<LayerLayout> cut(const TrainingWorkload& workload);
    /// Takes all the lines for one layer of one micro-batch.
    static LayerLayout flat(const TrainingWorkload& workload);

    std::uint32_t layers() const { return static_cast<std::uint32_t>(layer_starts.size() - 1); }

    std::vector<WorkloadLine> prologue;
    std::vector<WorkloadLine> block;
    std::vector<WorkloadLine> epilogue;
    /// Where each layer starts in the block, and then where the last one ends. Lines before the first layer
    /// are the embedding, which only the first stage has, and those after the last are the output head, which
    /// only the last stage has.
    std::vector<std::uint32_t> layer_starts;
    std::uint32_t microbatches = 1;
    /// The number of lines in earlier blocks whose numbers are not those of the last block.
    std::size_t differing_lines = 0;
};

}  // namespace pcclab
