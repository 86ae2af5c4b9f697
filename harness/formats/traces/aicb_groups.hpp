// The groups of ranks in AICB's CSV, which names them by kind and gives only some of their sizes.
#pragma once

#include "formats/traces/trace_input.hpp"

namespace pcclab::aicb {

/// AICB's kinds of group. Each is the slot of that number in every script.
enum Slot : std::uint8_t { tp, dp, pp, ep, ep_dp, ep_tp, all, embedding, slots };

struct GroupKind {
    Slot value;
    std::string_view name;
    Parallelism parallelism;
};

inline constexpr std::array<GroupKind, slots> group_kinds{{{tp, "tp_group", Parallelism::tp},
                                                           {dp, "dp_group", Parallelism::dp},
                                                           {pp, "pp_group", Parallelism::pp},
                                                           {ep, "ep_group", Parallelism::ep},
                                                           {ep_dp, "ep_dp_group", Parallelism::dp_ep},
                                                           {ep_tp, "ep_tp_group", Parallelism::ep},
                                                           {all, "all", Parallelism::dp},
                                                           {embedding, "embedding_group", Parallelism::dp}}};

/// A line such as "[rank0 ~ rank127]", or a stage's list of its ranks.
struct RankList {
    std::uint32_t line = 0;
    /// This is the index of the section that follows the line.
    std::uint32_t section = 0;
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    std::uint32_t count = 0;
};

/// What the file says of its groups.
struct Groups {
    /// The size of each slot's group, and the line that first uses it. Both are 0 until they are known.
    std::array<std::uint32_t, slots> sizes{};
    std::array<std::uint32_t, slots> first_use{};
    /// The number of stages that the transfers reach.
    std::uint32_t stages = 1;
    std::vector<RankList> lists;
};

/// Fills in the sizes that the file leaves out, and gives the trace its ranks and groups, or records why it
/// cannot. Throws InputError.
void place_ranks(Groups groups, TraceHints hints, const std::string& path, TraceInput& input);

}  // namespace pcclab::aicb
