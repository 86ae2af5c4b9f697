#include "workload/program/benchmark_program.hpp"

#include <cassert>

namespace pcclab {

Program program_of(const CollectiveBenchmark& benchmark, Program program, const std::vector<HostId>& hosts) {
    assert(program.members().empty() && "the program is empty");
    assert(hosts.size() >= 2 && "a collective has two ranks or more");
    const std::array slots{program.communicator(0, hosts)};
    const Parallelism parallelism = slots[0]->servers().size() == 1              ? Parallelism::tp
                                    : benchmark.operation == Operation::alltoall ? Parallelism::ep
                                                                                 : Parallelism::dp;
    RankRole role{"every rank"};
    for (const Bytes size : benchmark.sizes) {
        role.call_index({benchmark.operation, size, 0, parallelism, benchmark.root, benchmark.splits});
    }
    for (std::uint32_t index = 0; index < benchmark.sizes.size(); ++index) {
        // nccl-tests has a barrier between sizes, so that one's stragglers do not count against the next.
        if (index != 0) {
            role.add_step(main_stream,
                          {.call = role.call_index({Operation::allreduce, 1_B, 0, Parallelism::dp_ep})});
        }
        role.add_step(main_stream, {.call = index});
        std::vector<RankTask>& tasks = role.streams[main_stream].tasks;
        tasks.insert(tasks.end(), benchmark.iterations - 1, RankTask{tasks.back()});
    }
    program.add_role(std::move(role));
    for (const HostId host : hosts) program.add_member(host, 0, slots);
    return program;
}

}  // namespace pcclab
