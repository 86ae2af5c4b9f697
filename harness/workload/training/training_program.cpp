#include "workload/training/training_program.hpp"

#include <cassert>
#include <map>

#include "workload/training/stage_role.hpp"

namespace pcclab {
namespace {

/// The ranks as a grid with an axis for each kind of parallelism.
class RankGrid {
public:
    RankGrid(const TrainingConfig& training, const std::vector<HostId>& hosts) : hosts_(hosts) {
        const ParallelPlan& plan = training.plan;
        const std::map<Parallelism, std::uint32_t> sizes{{Parallelism::tp, plan.tp},
                                                         {Parallelism::dp, plan.dp() / plan.ep},
                                                         {Parallelism::ep, plan.ep},
                                                         {Parallelism::pp, plan.pp}};
        std::uint32_t stride = 1;
        for (const Parallelism name : training.order) {
            axes_[index_of(name)] = {sizes.at(name), stride};
            stride *= sizes.at(name);
        }
    }

    std::uint32_t place(std::uint32_t rank, Parallelism name) const {
        return rank / axis(name).stride % axis(name).size;
    }
    /// Returns the rank that differs only in its place along one axis, which wraps round.
    std::uint32_t moved(std::uint32_t rank, Parallelism name, std::uint32_t to) const {
        return rank + (to % axis(name).size - place(rank, name)) * axis(name).stride;
    }

    /// Returns the rank's group, in order. A DP group spans the EP axis too.
    std::vector<std::uint32_t> group(std::uint32_t rank, Parallelism kind) const {
        const Parallelism outer = class_of(kind);
        const std::uint32_t inner_size = kind == Parallelism::dp ? axis(Parallelism::ep).size : 1;
        std::vector<std::uint32_t> ranks;
        for (std::uint32_t i = 0; i < axis(outer).size * inner_size; ++i) {
            const std::uint32_t other = moved(rank, outer, i / inner_size);
            ranks.push_back(kind == Parallelism::dp ? moved(other, Parallelism::ep, i) : other);
        }
        return ranks;
    }

    std::vector<HostId> hosts_of(std::vector<std::uint32_t> ranks) const {
        for (std::uint32_t& rank : ranks) rank = hosts_[rank];
        return ranks;
    }

private:
    struct Axis {
        std::uint32_t size;
        std::uint32_t stride;
    };

    const Axis& axis(Parallelism name) const { return axes_[index_of(name)]; }

    const std::vector<HostId>& hosts_;
    ByParallelism<Axis> axes_{};
};

/// Returns the ranks of the communicator in a slot, and its id, which the two ends of a pipeline's link must
/// share.
std::pair<std::vector<std::uint32_t>, std::uint32_t> members_of(const RankGrid& grid, std::uint32_t rank,
                                                                std::uint32_t slot, std::uint32_t stages) {
    const std::uint32_t stage = grid.place(rank, Parallelism::pp);
    const auto at = [&](std::uint32_t to) { return grid.moved(rank, Parallelism::pp, to); };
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
    return RankGrid{training, {}}.place(rank, Parallelism::pp);
}

Program program_of(const TrainingConfig& training, Program program, const std::vector<HostId>& hosts) {
    assert(program.members().empty() && "the program is empty");
    assert(hosts.size() == training.plan.gpus && "each GPU of the plan has a host");
    const std::uint32_t stages = training.pipeline.stages;
    program.cells = static_cast<std::uint32_t>(WorkloadLine::column_count * training.rows());
    for (RankRole& role : stage_roles(training)) program.add_role(std::move(role));

    const RankGrid grid{training, hosts};
    std::vector<std::array<const Communicator*, slot::count>> slots(hosts.size());
    for (std::uint32_t rank = 0; rank < hosts.size(); ++rank) {
        // Where no pipeline is simulated, the first stage stands for all.
        const std::uint32_t stage = grid.place(rank, Parallelism::pp);
        if (stage >= stages) continue;
        for (const auto& entry : program.roles()[stage].calls) {
            const std::uint32_t slot = entry.first.slot;
            if (slots[rank][slot] != nullptr) continue;
            const auto [ranks, id] = members_of(grid, rank, slot, stages);
            slots[rank][slot] = program.communicator(id, grid.hosts_of(ranks));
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
