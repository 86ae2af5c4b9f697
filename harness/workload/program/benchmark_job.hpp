#pragma once

#include "workload/program/program_job.hpp"

namespace pcclab {

/// One collective, again and again and at one size after another, as nccl-tests runs it.
struct Benchmark {
    Operation operation;
    /// Each once.
    std::vector<Bytes> sizes;
    std::uint32_t iterations = 1;
    std::uint32_t root = 0;
    std::shared_ptr<const Splits> splits;
    /// What one iteration took on real hardware, by size. Empty if that is not known.
    std::vector<Time> measured;
};

class BenchmarkJob final : public ProgramJob {
public:
    /// `program` is empty so far.
    BenchmarkJob(JobHeader header, Program program, const std::vector<HostId>& hosts, Benchmark benchmark);

    const Benchmark& benchmark() const { return benchmark_; }
    std::uint32_t ranks() const { return static_cast<std::uint32_t>(program().members().size()); }
    /// Of one of the sizes.
    const Collective& collective(std::size_t index) const {
        return *program().members()[0].collectives[index];
    }

private:
    Benchmark benchmark_;
};

}  // namespace pcclab
