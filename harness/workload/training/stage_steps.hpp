// The steps of a stage's passes, which all its micro-batches share.
#pragma once

#include "workload/training/stage_role.hpp"

namespace pcclab {

/// Skewed experts' AlltoAlls, out and back. Null if the experts are even.
struct ExpertSplits {
    std::shared_ptr<const Splits> dispatch;
    std::shared_ptr<const Splits> combine;
};

/// A run of a role's steps.
struct StepRun {
    /// A collective that the gradient stream starts once the steps before `end_step` are done.
    struct Release {
        std::uint32_t end_step;
        RankStep step;
        /// It carries the iteration's gradients, so it follows only the last micro-batch.
        bool once;
    };

    std::uint32_t first_step = 0;
    std::uint32_t end_step = 0;
    std::vector<Release> releases;
};

class StageSteps {
public:
    StageSteps(const Training& training, std::uint32_t rank, const ExpertSplits& splits, RankRole& role)
        : training_(training), anatomy_(training.anatomy), rank_(rank), splits_(splits), role_(role) {}

    /// Its cells count from the micro-batch's block.
    const StepRun& pass(TaskKind kind, std::uint32_t chunk, slot::Lane lane);
    /// The prologue's forward columns.
    StepRun opening();
    /// The epilogue's forward columns.
    StepRun loss();
    /// The other columns of the epilogue and then of the prologue, each from its last line.
    StepRun closing();
    /// What the two copies of a stage in a bidirectional pipeline add up: their shards of the gradients.
    RankStep mirror();
    Time update() const;
    /// Compute alone.
    PassTimes times() const;

private:
    /// A chunk's lines of the block, in groups: the embedding and the head go with the layers beside them.
    std::vector<std::vector<std::uint32_t>> layers_of(std::uint32_t chunk) const;
    /// Of all the rank's chunks, as a multiple of the block's.
    double weights_held() const;
    bool is_bucketed(const WorkloadLine::Column& column) const;
    RankStep exchange_step(const WorkloadLine::Column& column, slot::Lane lane, std::uint32_t cell,
                           double scale = 1, std::shared_ptr<const Splits> splits = {});
    void add_column(StepRun& run, const WorkloadLine& line, std::size_t row, WorkloadLine::ColumnIndex index,
                    slot::Lane lane = slot::Lane::main, double scale = 1);
    void add_buckets(StepRun& run);
    StepRun begin_run() const;

    const Training& training_;
    const LayerLayout& anatomy_;
    std::uint32_t rank_;
    const ExpertSplits& splits_;
    RankRole& role_;
    std::map<std::tuple<TaskKind, std::uint32_t, slot::Lane>, StepRun> passes_;
    /// In a pass, the experts' AlltoAlls go out and come back in turn.
    bool dispatched_ = false;
};

}  // namespace pcclab
