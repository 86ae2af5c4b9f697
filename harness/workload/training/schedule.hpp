// The order in which each rank of a pipeline runs its passes.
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
inline constexpr std::array<std::string_view, 8> schedule_names{"gpipe", "1f1b",  "interleaved", "zb-h1",
                                                                "zb-h2", "zb-2p", "chimera",     "dualpipe"};

/// One micro-batch through one chunk of the model.
struct Pass {
    TaskKind kind;
    std::uint32_t microbatch;
    std::uint32_t chunk = 0;
    /// A forward pass that overlaps the backward pass after it.
    bool paired = false;
};

using PassOrder = std::vector<Pass>;

/// One micro-batch on one rank.
struct PassTimes {
    Time forward{};
    Time input{};
    Time weight{};
};

struct Pipeline {
    /// A chunk on a rank, and whether the way to it is towards the higher ranks.
    struct Hop {
        std::uint32_t rank;
        std::uint32_t chunk;
        bool rising;
    };

    /// Micro-batches enter at both ends. A rank's chunk 0 serves those from rank 0, and chunk 1 the others.
    bool is_bidirectional() const { return schedule >= Schedule::chimera; }
    std::uint32_t chunks_held() const { return is_bidirectional() ? 2 : chunks; }
    /// The stage whose layers a chunk has.
    std::uint32_t stage_of(std::uint32_t rank, std::uint32_t chunk) const {
        return is_bidirectional() && chunk == 1 ? stages - 1 - rank : rank;
    }
    /// Where activations go next, or with `forward` false where gradients do. Nothing at the model's end.
    std::optional<Hop> next(std::uint32_t rank, std::uint32_t chunk, bool forward) const;
    /// What the schedule needs and this shape lacks. Empty if it can run.
    std::string objection() const;
    /// For each rank. Only ZB-2P looks at the times, and at how long a send takes.
    std::vector<PassOrder> orders(std::span<const PassTimes> times, Time send) const;

    Schedule schedule = Schedule::one_f_one_b;
    std::uint32_t stages = 1;
    std::uint32_t microbatches = 1;
    std::uint32_t chunks = 1;
};

}  // namespace pcclab
