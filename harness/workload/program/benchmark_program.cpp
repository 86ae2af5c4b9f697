#include "workload/program/benchmark_program.hpp"

#include <cassert>

namespace pcclab {

Program program_of(const CollectiveBenchmark& benchmark, Program program, const std::vector<HostId>& hosts) {
    assert(program.members().empty() && "the program is empty");
    assert(hosts.size() >= 2 && "a collective has two ranks or more");
    // A host has a slot for each grouping, and then one for the whole job.
    const auto whole_job = static_cast<std::uint32_t>(benchmark.groupings.size());
    std::vector<const Communicator*> unused(whole_job);
    unused.push_back(program.communicator(0, hosts));
    std::unordered_map<HostId, std::vector<const Communicator*>> slots;
    for (const HostId host : hosts) slots[host] = unused;
    for (std::uint32_t slot = 0; slot < whole_job; ++slot) {
        for (const std::vector<HostId>& group : benchmark.groupings[slot]) {
            const Communicator* communicator = program.communicator(group == hosts ? 0 : slot + 1, group);
            for (const HostId host : group) slots.at(host)[slot] = communicator;
        }
    }

    RankRole role{"every rank"};
    for (const CollectiveBenchmark::Stage& stage : benchmark.stages) {
        const Communicator& first = *slots.at(benchmark.groupings[stage.grouping][0][0])[stage.grouping];
        const Parallelism parallelism = benchmark.exchange                       ? Parallelism::ep
                                        : first.servers().size() == 1            ? Parallelism::tp
                                        : stage.operation == Operation::alltoall ? Parallelism::ep
                                                                                 : Parallelism::dp;
        role.call_index({stage.operation, stage.size, stage.grouping, parallelism, stage.root,
                         benchmark.splits, benchmark.exchange});
    }
    for (std::uint32_t index = 0; index < benchmark.stages.size(); ++index) {
        // nccl-tests has a barrier between sizes, so that one's stragglers do not count against the next.
        if (index != 0) {
            role.add_step(
                main_stream,
                {.call = role.call_index({Operation::allreduce, 1_B, whole_job, Parallelism::dp_ep})});
        }
        role.add_step(main_stream, {.call = index});
        std::vector<RankTask>& tasks = role.streams[main_stream].tasks;
        tasks.insert(tasks.end(), benchmark.iterations - 1, RankTask{tasks.back()});
    }
    program.add_role(std::move(role));
    for (const HostId host : hosts) program.add_member(host, 0, slots.at(host));
    return program;
}

}  // namespace pcclab
