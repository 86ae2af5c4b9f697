// Pipeline schedules: the order in which each rank of a pipeline runs its passes.
//
// A model is cut into p stages, and a batch into micro-batches. Each micro-batch goes forward through the
// stages and then backward. A backward pass computes the input's gradient (B), which the stage before waits
// for, and the weights' gradient (W), which nobody waits for. The time that a rank spends waiting is the
// bubble.
//
//   gpipe         All forward passes, and then all backward passes.
//   1f1b          A forward pass for each later stage, and then forward and backward in turn.
//   interleaved   Megatron's 1F1B with v chunks of the model on each rank, for 1/v of the bubble.
//   zb-*          1F1B with the W passes put off to fill the bubble: see zero_bubble.hpp.
//   chimera       Two pipelines in opposite directions, so each rank holds two stages.
//   dualpipe      DeepSeek's two pipelines, with W put off, and forward passes paired with backward ones.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "workload/program/program.hpp"

namespace pcclab {

enum class Schedule : std::uint8_t {
    gpipe,
    one_f_one_b,
    interleaved,
    zb_h1,
    zb_h2,
    zb_2p,
    chimera,
    dualpipe
};
inline constexpr auto schedule_names = std::to_array<Named<Schedule>>({
    {Schedule::gpipe, "gpipe"},
    {Schedule::one_f_one_b, "1f1b"},
    {Schedule::interleaved, "interleaved"},
    {Schedule::zb_h1, "zb-h1"},
    {Schedule::zb_h2, "zb-h2"},
    {Schedule::zb_2p, "zb-2p"},
    {Schedule::chimera, "chimera"},
    {Schedule::dualpipe, "dualpipe"},
});

constexpr std::string_view name_of(Schedule schedule) {
    return name_in(schedule_names, schedule);
}

/// One micro-batch through one chunk of the model.
struct PipelinePass {
    TaskKind kind;
    std::uint32_t microbatch;
    std::uint32_t chunk = 0;
    /// A paired forward pass overlaps the backward pass after it.
    bool paired = false;
};

using PassOrder = std::vector<PipelinePass>;

/// The compute times of one micro-batch on one rank.
struct PassTimes {
    Time forward{};
    Time input{};
    Time weight{};
};

struct Pipeline {
    /// A chunk on a rank, and whether it is reached by sending to the next rank or to the previous one.
    struct Hop {
        std::uint32_t rank;
        std::uint32_t chunk;
        bool to_next_rank;
    };

    /// In a bidirectional pipeline, micro-batches enter at both ends. A rank's chunk 0 serves those from rank
    /// 0, and its chunk 1 the others.
    bool is_bidirectional() const { return schedule == Schedule::chimera || schedule == Schedule::dualpipe; }
    std::uint32_t chunks_held() const { return is_bidirectional() ? 2 : chunks; }
    /// Returns the stage whose layers a chunk has.
    std::uint32_t stage_of(std::uint32_t rank, std::uint32_t chunk) const {
        return is_bidirectional() && chunk == 1 ? stages - 1 - rank : rank;
    }
    /// Returns where activations go next, or with `forward` false where gradients do. There is nothing past
    /// the model's end.
    std::optional<Hop> next(std::uint32_t rank, std::uint32_t chunk, bool forward) const;
    /// Returns what the schedule needs and this pipeline lacks, in words, or nothing if it can run.
    std::string unmet_requirement() const;
    /// Returns each rank's order. Only ZB-2P looks at the times, and at how long a send takes.
    std::vector<PassOrder> orders(std::span<const PassTimes> times, Time send) const;

    Schedule schedule = Schedule::one_f_one_b;
    std::uint32_t stages = 1;
    std::uint32_t microbatches = 1;
    std::uint32_t chunks = 1;
};

}  // namespace pcclab
