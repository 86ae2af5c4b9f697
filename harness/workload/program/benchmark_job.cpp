#include "workload/program/benchmark_job.hpp"

namespace pcclab {
namespace {

Program filled(Program program, const std::vector<HostId>& hosts, const Benchmark& benchmark) {
    const std::array slots{program.communicator(0, hosts)};
    const Parallelism parallelism = slots[0]->servers().size() == 1              ? Parallelism::tp
                                    : benchmark.operation == Operation::alltoall ? Parallelism::ep
                                                                                 : Parallelism::dp;
    RankRole role{"every rank"};
    for (const Bytes size : benchmark.sizes) {
        role.exchange_index({benchmark.operation, size, 0, parallelism, benchmark.root, benchmark.splits});
    }
    for (std::uint32_t index = 0; index < benchmark.sizes.size(); ++index) {
        // nccl-tests has a barrier between sizes, so that one's stragglers do not count against the next.
        if (index != 0) {
            role.add_step(
                main_stream,
                {.exchange = role.exchange_index({Operation::allreduce, 1_B, 0, Parallelism::dp_ep})});
        }
        role.add_step(main_stream, {.exchange = index});
        std::vector<RankTask>& tasks = role.streams[main_stream].tasks;
        tasks.insert(tasks.end(), benchmark.iterations - 1, RankTask{tasks.back()});
    }
    program.add_role(std::move(role));
    for (const HostId host : hosts) program.add_member(host, 0, slots);
    return program;
}

}  // namespace

BenchmarkJob::BenchmarkJob(JobHeader header, Program program, const std::vector<HostId>& hosts,
                           Benchmark benchmark)
    : ProgramJob(std::move(header), filled(std::move(program), hosts, benchmark)),
      benchmark_(std::move(benchmark)) {}

}  // namespace pcclab
