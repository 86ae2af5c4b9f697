// The keys that every job with collectives has.
#pragma once

#include "scenario/jobs/job_kinds.hpp"
#include "scenario/jobs/program_job.hpp"

namespace pcclab {

inline constexpr Range<std::uint32_t> gpu_counts{1, fabric::max_hosts};
inline constexpr Range<std::uint32_t> iteration_counts{1, 100'000};

/// Returns an empty program with the job's tuning. `algorithms` are those that the job may name.
Program begin_program(JobKeys& job, std::uint32_t iterations,
                      const std::vector<Algorithm>& algorithms = {
                          Algorithm::ring, Algorithm::tree, Algorithm::nvls, Algorithm::nvls_tree,
                          Algorithm::pat, Algorithm::halving_doubling, Algorithm::hierarchical});
/// Throws InputError if a run would not fit in memory, or would never end, or nothing runs by the job's
/// algorithm.
void check_program(const JobKeys& job, const Program& program);
/// Reads `gpu`, which names the GPU whose compute times are estimated. It is the topology's by default, or
/// the H100.
const Gpu& read_job_gpu(Section& keys, const Scenario& scenario);
/// Keeps the job's first `count` hosts. Throws InputError if it has fewer.
void take_hosts(JobKeys& job, std::uint32_t count, const Origin& origin);
/// Returns Zipf's shares with the exponent that the key gives, in an order drawn from the seed, or none if
/// they are equal.
std::vector<double> read_skew(JobKeys& job, std::string_view key, std::uint32_t ranks);
void add_warnings(const JobKeys& job, const std::string& file, const std::vector<std::string>& remarks);

/// Reads a job that replays the sizes of an nccl-tests run.
std::unique_ptr<Job> read_measured_collective(JobKeys& job);

}  // namespace pcclab
