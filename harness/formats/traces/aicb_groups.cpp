#include "formats/traces/aicb_groups.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/named.hpp"
#include "support/text.hpp"
#include "workload/flow.hpp"

namespace pcclab::aicb {
namespace {

class RankPlacer {
public:
    RankPlacer(Groups groups, TraceHints hints, const std::string& path, TraceInput& input)
        : groups_(std::move(groups)), hints_(hints), path_(path), input_(input) {}

    void place() {
        for (const RankList& list : groups_.lists)
            input_.world_size = std::max(input_.world_size, list.last + 1);
        if (!infer_group_sizes()) return;
        check_sizes();
        check_lists();
        add_groups();
        const auto has_peers = [&](const TraceEvent& event) {
            return !is_computation(event.kind) && shape_of(static_cast<Slot>(event.slot)).size > 1;
        };
        if (std::ranges::none_of(input_.trace.scripts[0].events, has_peers))
            input_.trace.remarks.emplace_back(
                "each of its operations is in a group of one rank, so nothing is sent");
    }

private:
    void infer_expert_group_size() {
        if (sizes_[ep] == 0 && sizes_[ep_dp] != 0) sizes_[ep] = sizes_[dp] / sizes_[ep_dp];
        if (sizes_[ep] == 0 && sizes_[ep_tp] != 0 && sizes_[tp] != 0) sizes_[ep] = sizes_[ep_tp] / sizes_[tp];
        if (sizes_[ep] == 0)
            sizes_[ep] = hints_.ep != 0
                             ? hints_.ep
                             : std::uint32_t{first_use_[ep] + first_use_[ep_dp] + first_use_[ep_tp] == 0};
    }

    /// Fills in the sizes of the groups that the file leaves out. Returns false if it cannot.
    bool infer_group_sizes() {
        const auto sections = static_cast<std::uint32_t>(input_.trace.scripts.size());
        if (sizes_[pp] != 0 && sizes_[pp] < std::max(groups_.stages, sections)) {
            throw InputError({path_, first_use_[pp]},
                             fmt::format("pp_group has {}, and the file has {}", counted(sizes_[pp], "rank"),
                                         counted(std::max(groups_.stages, sections), "stage")),
                             "correct its size");
        }
        sizes_[pp] = std::max({sizes_[pp], groups_.stages, sections});
        // AICB's test of many AllReduces at once has PP groups and no pipeline, so all ranks run one script.
        const bool has_one_script = sections == 1 && groups_.stages == 1;
        if (sizes_[tp] == 0 && first_use_[tp] == 0) sizes_[tp] = 1;
        const std::uint64_t others = std::uint64_t{sizes_[tp]} * sizes_[pp];
        const std::uint64_t told =
            sizes_[all] != 0 ? sizes_[all] : (input_.world_size != 0 ? input_.world_size : hints_.gpus);
        if (sizes_[dp] == 0 && others != 0) sizes_[dp] = static_cast<std::uint32_t>(told / others);
        const std::uint64_t world = others * sizes_[dp];
        if (world > fabric::max_hosts || (world != 0 && told != 0 && world != told)) {
            throw InputError(
                {path_, first_use_[dp]},
                fmt::format("TP {} x DP {} x PP {} is not {} GPUs", sizes_[tp], sizes_[dp], sizes_[pp], told),
                "correct the group sizes or the count");
        }
        input_.world_size = static_cast<std::uint32_t>(world);
        infer_expert_group_size();

        if (sections < sizes_[pp] && !has_one_script) {
            input_.refuse(
                {path_},
                fmt::format("it holds {} of {}", sections == 1 ? "only stage 0" : counted(sections, "stage"),
                            counted(sizes_[pp], "stage")),
                "put each stage's file after the one before, or use the SimAI workload that AICB writes for "
                "the same job");
        } else if (world == 0) {
            input_.needs_gpus = sizes_[tp] != 0;
            input_.refuse({path_}, "it does not say how large its groups are",
                          input_.needs_gpus ? "give --gpus N" : "add a comm_group_size column");
        } else if (sizes_[ep] == 0 || sizes_[dp] % sizes_[ep] != 0) {
            input_.refuse({path_, first_use_[ep]},
                          sizes_[ep] == 0 ? "it does not say how large its ep_group is"
                                          : "its EP does not divide its DP",
                          fmt::format("give --set job.0.ep=N, with a divisor of {}", sizes_[dp]));
        }
        return !input_.refusal;
    }

    /// The ranks of a group are evenly spaced.
    struct GroupShape {
        std::uint32_t size;
        std::uint32_t stride;
    };

    /// Ranks count through TP first, then EP, then the rest of DP, and PP last.
    GroupShape shape_of(Slot slot) const {
        const std::uint32_t world = input_.world_size;
        const std::uint32_t per_stage = world / sizes_[pp];
        const std::uint32_t experts = sizes_[tp] * sizes_[ep];
        switch (slot) {
        case tp:
            return {sizes_[tp], 1};
        case dp:
            return {sizes_[dp], sizes_[tp]};
        case pp:
            return {sizes_[pp], per_stage};
        case ep:
            return {sizes_[ep], sizes_[tp]};
        case ep_dp:
            return {sizes_[dp] / sizes_[ep], experts};
        case ep_tp:
            return {experts, 1};
        case embedding:
            return {2, world - per_stage};
        default:
            return {world, 1};
        }
    }

    void add_groups() {
        const std::uint32_t world = input_.world_size;
        const std::uint32_t per_stage = world / sizes_[pp];
        Trace& trace = input_.trace;
        for (std::uint32_t rank = 0; rank < world; ++rank)
            trace.ranks.push_back({trace.scripts.size() == 1 ? 0 : rank / per_stage});
        for (std::uint32_t slot = 0; slot < slots; ++slot) {
            const GroupKind& kind = row_of(group_kinds, static_cast<Slot>(slot));
            const GroupShape shape = shape_of(kind.value);
            for (std::uint32_t rank = 0; rank < world; ++rank) {
                if (trace.ranks[rank].groups.size() > slot) continue;
                // Only the first stage and the last share an embedding.
                const bool alone = (first_use_[slot] == 0 && slot != pp) ||
                                   (slot == embedding && (rank >= per_stage || sizes_[pp] == 1));
                Trace::Group group{std::string{kind.name}, {}, kind.parallelism};
                for (std::uint32_t i = 0; i < (alone ? 1 : shape.size); ++i) {
                    group.ranks.push_back(rank + i * shape.stride);
                    trace.ranks[group.ranks.back()].groups.push_back(
                        static_cast<std::uint32_t>(trace.groups.size()));
                }
                trace.groups.push_back(std::move(group));
            }
        }
    }

    /// The sizes that the file gives must be those that TP, DP, PP and EP make.
    void check_sizes() const {
        for (const GroupKind& kind : group_kinds) {
            const std::uint32_t given = sizes_[kind.value];
            const std::uint32_t size = shape_of(kind.value).size;
            if (given == 0 || given == size || (kind.value == embedding && sizes_[pp] == 1)) continue;
            throw InputError({path_, first_use_[kind.value]},
                             fmt::format("{} has {}, and the other groups make it {}", kind.name,
                                         counted(given, "rank"), size),
                             "correct the group sizes");
        }
        if (hints_.ep != 0 && hints_.ep != sizes_[ep]) {
            throw InputError({path_, first_use_[ep]},
                             fmt::format("its EP is {}, and the job's ep is {}", sizes_[ep], hints_.ep),
                             "remove the job's key");
        }
    }

    /// A list has all of the ranks, or those of the stage under it.
    void check_lists() const {
        const std::uint32_t world = input_.world_size;
        const std::uint32_t per_stage = world / sizes_[pp];
        for (const RankList& list : groups_.lists) {
            const auto has = [&](std::uint64_t first, std::uint32_t count) {
                return list.first == first && list.last == first + count - 1 && list.count == count;
            };
            const std::uint64_t first = std::uint64_t{list.section} * per_stage;
            if (has(0, world) || has(first, per_stage)) continue;
            throw InputError(
                {path_, list.line},
                fmt::format("these are neither the job's {} nor those of stage {}, which are {} to {}",
                            counted(world, "rank"), list.section, first, first + per_stage - 1),
                "put the stages in order, with TP and DP counting before PP");
        }
    }

    Groups groups_;
    std::array<std::uint32_t, slots>& sizes_ = groups_.sizes;
    const std::array<std::uint32_t, slots>& first_use_ = groups_.first_use;
    TraceHints hints_;
    const std::string& path_;
    TraceInput& input_;
};

}  // namespace

void place_ranks(Groups groups, TraceHints hints, const std::string& path, TraceInput& input) {
    RankPlacer{std::move(groups), hints, path, input}.place();
}

}  // namespace pcclab::aicb
