// The steps of a stage's passes, which all its micro-batches share.
#pragma once

#include "workload/training/stage_role.hpp"

namespace pcclab {

/// How the AlltoAlls to and from skewed experts are split. Both are null if the experts are even.
struct ExpertSplits {
    std::shared_ptr<const AllToAllSplits> dispatch;
    std::shared_ptr<const AllToAllSplits> combine;
};

/// Consecutive steps of a role.
struct StepRange {
    /// A collective that another stream starts once the steps before `end_step` are done.
    struct Launch {
        /// One of `all_gradients` follows only the last micro-batch. One of `context` runs beside the next
        /// step, and the step after that waits for it.
        enum class Kind : std::uint8_t { gradients, all_gradients, context };

        std::uint32_t end_step;
        RankStep step;
        Kind kind;
    };

    std::uint32_t first_step = 0;
    std::uint32_t end_step = 0;
    std::vector<Launch> launches;
};

class StageSteps {
public:
    StageSteps(const TrainingConfig& training, std::uint32_t rank, const ExpertSplits& splits,
               RankRole& role);

    /// Returns the steps of a pass. Their cells count from the micro-batch's block.
    const StepRange& pass(TaskKind kind, std::uint32_t chunk, slot::StreamKind stream);
    /// Adds the prologue's forward columns.
    StepRange opening();
    /// Adds the epilogue's forward columns.
    StepRange loss();
    /// Adds the other columns of the epilogue and then of the prologue, each from its last line.
    StepRange closing();
    /// Returns the AllReduce in which the two copies of a stage in a bidirectional pipeline add up their
    /// shards of the gradients.
    RankStep mirror();
    Time update() const;
    /// Returns the passes' compute times, without their collectives.
    PassTimes times() const;

private:
    /// The embedding and the head go with the layers beside them.
    struct Layer {
        /// The layer's lines of the block.
        std::vector<std::uint32_t> lines;
        /// These are the ones that are computed again before its backward pass.
        std::vector<std::uint32_t> recomputed;
        GpuParameters parameters;
    };

    /// Returns the block's layer that stands for each layer of a stage.
    std::vector<std::uint32_t> block_layers_of(std::uint32_t stage) const;
    std::vector<Layer> layers_of(std::uint32_t chunk) const;
    /// Returns the parameters of all the rank's chunks.
    GpuParameters parameters_held() const;
    /// Returns the share that some parameters have in a gradient column of the prologue.
    double share_of(const GpuParameters& parameters, const WorkloadLine::Column& column) const;
    bool is_bucketed(const WorkloadLine::Column& column) const;
    RankStep call_step(const WorkloadLine::Column& column, slot::StreamKind stream, std::uint32_t cell,
                       double scale = 1, std::shared_ptr<const AllToAllSplits> splits = {});
    void add_column(StepRange& range, const WorkloadLine& line, std::size_t row,
                    WorkloadLine::ColumnIndex index, slot::StreamKind stream = slot::StreamKind::main,
                    double scale = 1);
    RankStep exchange_step(const WorkloadLine::Column& column, slot::StreamKind stream, std::uint32_t cell);
    void add_buckets(StepRange& range, const GpuParameters& parameters);
    StepRange begin_range() const;

    const TrainingConfig& training_;
    const LayerLayout& layout_;
    std::uint32_t rank_;
    const ExpertSplits& splits_;
    RankRole& role_;
    /// Where the workload does not give the parameters, each layer counts as one of each sort.
    GpuParameters block_parameters_;
    /// This holds block_layers_of() for the stages that the rank has.
    std::map<std::uint32_t, std::vector<std::uint32_t>> block_layers_;
    std::map<std::tuple<TaskKind, std::uint32_t, slot::StreamKind>, StepRange> passes_;
    /// In a pass, the experts' AlltoAlls go out and come back in turn.
    bool dispatched_ = false;
};

}  // namespace pcclab
