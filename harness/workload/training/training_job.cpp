#include "workload/training/training_job.hpp"

#include "workload/training/stage_role.hpp"

namespace pcclab {
namespace {

/// The ranks as a grid with an axis for each kind of parallelism.
class Grid {
public:
    Grid(const Training& training, const std::vector<HostId>& hosts) : hosts_(hosts) {
        const ParallelPlan& plan = training.plan;
        const std::array sizes{plan.tp, plan.dp() / plan.ep, plan.ep, plan.pp};
        std::uint32_t stride = 1;
        for (const Parallelism name : training.order) {
            const auto index = static_cast<std::size_t>(name);
            axes_[index] = {sizes[index], stride};
            stride *= sizes[index];
        }
    }

    std::uint32_t place(std::uint32_t rank, Parallelism name) const {
        return rank / axis(name).stride % axis(name).size;
    }
    /// The rank that differs only in its place along one axis, which wraps round.
    std::uint32_t moved(std::uint32_t rank, Parallelism name, std::uint32_t to) const {
        return rank + (to % axis(name).size - place(rank, name)) * axis(name).stride;
    }

    /// The rank's group, in order. DP's spans the EP axis too.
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

    const Axis& axis(Parallelism name) const { return axes_[static_cast<std::size_t>(name)]; }

    const std::vector<HostId>& hosts_;
    std::array<Axis, traffic_classes.size()> axes_{};
};

/// The ranks of the communicator in a slot, and its id, which the two ends of a pipeline's link must share.
std::pair<std::vector<std::uint32_t>, std::uint32_t> members_of(const Grid& grid, std::uint32_t rank,
                                                                std::uint32_t slot, std::uint32_t stages) {
    const std::uint32_t stage = grid.place(rank, Parallelism::pp);
    const auto at = [&](std::uint32_t to) { return grid.moved(rank, Parallelism::pp, to); };
    switch (slot) {
    case slot::send_rising:
        return {{rank, at(stage + 1)}, slot::send_rising};
    case slot::receive_rising:
        return {{at(stage + stages - 1), rank}, slot::send_rising};
    case slot::send_falling:
        return {{rank, at(stage + stages - 1)}, slot::send_falling};
    case slot::receive_falling:
        return {{at(stage + 1), rank}, slot::send_falling};
    case slot::mirror:
        return {{at(std::min(stage, stages - 1 - stage)), at(std::max(stage, stages - 1 - stage))}, slot};
    default:
        return {grid.group(rank, slot::parallelism_of(slot)), slot};
    }
}

Program filled(Program program, const std::vector<HostId>& hosts, const Training& training) {
    const std::uint32_t stages = training.pipeline.stages;
    program.cells = static_cast<std::uint32_t>(3 * training.rows());
    for (RankRole& role : stage_roles(training)) program.add_role(std::move(role));

    const Grid grid{training, hosts};
    std::vector<std::array<const Communicator*, slot::count>> slots(hosts.size());
    for (std::uint32_t rank = 0; rank < hosts.size(); ++rank) {
        // Where no pipeline is simulated, the first stage stands for all.
        const std::uint32_t stage = grid.place(rank, Parallelism::pp);
        if (stage >= stages) continue;
        for (const auto& entry : program.roles()[stage].exchanges) {
            const std::uint32_t slot = entry.first.slot;
            if (slots[rank][slot] != nullptr) continue;
            const auto [ranks, id] = members_of(grid, rank, slot, stages);
            slots[rank][slot] = program.communicator(id, grid.hosts_of(ranks));
            if (slot >= slot::send_rising) continue;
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

}  // namespace

const WorkloadLine& Training::row(std::size_t index) const {
    if (index < anatomy.prologue.size()) return anatomy.prologue[index];
    if (index + anatomy.epilogue.size() >= rows())
        return anatomy.epilogue[index + anatomy.epilogue.size() - rows()];
    return anatomy.block[(index - anatomy.prologue.size()) % anatomy.block.size()];
}

TrainingJob::TrainingJob(JobHeader header, Program program, const std::vector<HostId>& hosts,
                         Training training)
    : ProgramJob(std::move(header), filled(std::move(program), hosts, training)),
      training_(std::move(training)) {}

}  // namespace pcclab
