#include "workload/training/training_program.hpp"

#include <cassert>

#include "workload/training/rank_grid.hpp"
#include "workload/training/stage_role.hpp"

namespace pcclab {
namespace {

/// Returns the ranks of the communicator in a slot, and its id, which the two ends of a pipeline's link must
/// share.
std::pair<std::vector<std::uint32_t>, std::uint32_t> members_of(const RankGrid& grid, std::uint32_t rank,
                                                                std::uint32_t slot, std::uint32_t stages) {
    const std::uint32_t stage = grid.place(rank, Parallelism::pp);
    const auto at = [&](std::uint32_t to) { return grid.in_stage(rank, to); };
    switch (slot) {
    case slot::send_to_next:
        return {{rank, at(stage + 1)}, slot::send_to_next};
    case slot::receive_from_previous:
        return {{at(stage + stages - 1), rank}, slot::send_to_next};
    case slot::send_to_previous:
        return {{rank, at(stage + stages - 1)}, slot::send_to_previous};
    case slot::receive_from_next:
        return {{at(stage + 1), rank}, slot::send_to_previous};
    case slot::mirror:
        return {{at(std::min(stage, stages - 1 - stage)), at(std::max(stage, stages - 1 - stage))}, slot};
    default:
        return {grid.group(rank, slot::parallelism_of(slot)), slot};
    }
}

}  // namespace

const WorkloadLine& TrainingConfig::row(std::size_t index) const {
    if (index < layout.prologue.size()) return layout.prologue[index];
    if (index + layout.epilogue.size() >= rows())
        return layout.epilogue[index + layout.epilogue.size() - rows()];
    return layout.block[(index - layout.prologue.size()) % layout.block.size()];
}

std::uint32_t stage_of(const TrainingConfig& training, std::uint32_t rank) {
    return RankGrid{training}.place(rank, Parallelism::pp);
}

Program program_of(const TrainingConfig& training, Program program, const std::vector<HostId>& hosts) {
    assert(program.members().empty() && "the program is empty");
    assert(hosts.size() == training.plan.gpus && "each GPU of the plan has a host");
    const std::uint32_t stages = training.pipeline.stages;
    program.cells = static_cast<std::uint32_t>(WorkloadLine::column_count * training.rows());
    for (RankRole& role : stage_roles(training)) program.add_role(std::move(role));

    const RankGrid grid{training};
    std::vector<std::array<const Communicator*, slot::count>> slots(hosts.size());
    for (std::uint32_t rank = 0; rank < hosts.size(); ++rank) {
        // Where no pipeline is simulated, the first stage stands for all.
        const std::uint32_t stage = grid.place(rank, Parallelism::pp);
        if (stage >= stages) continue;
        for (const auto& entry : program.roles()[stage].calls) {
            const std::uint32_t slot = entry.first.slot;
            if (slots[rank][slot] != nullptr) continue;
            const auto [ranks, id] = members_of(grid, rank, slot, stages);
            std::vector<HostId> members;
            for (const std::uint32_t other : ranks) members.push_back(hosts[other]);
            slots[rank][slot] = program.communicator(id, members);
            if (!slot::is_group(slot)) continue;
            for (const std::uint32_t other : ranks) slots[other][slot] = slots[rank][slot];
        }
        Program::Member& member = program.add_member(hosts[rank], stage, slots[rank]);
        if (!training.slowdowns.empty()) member.slowdown = training.slowdowns[rank];
        if (!training.expert_shares.empty()) {
            member.expert_load = training.expert_shares[grid.place(rank, Parallelism::ep)] * training.plan.ep;
        }
    }
    return program;
}

}  // namespace pcclab
