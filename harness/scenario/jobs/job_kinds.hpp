// The table of job kinds. To add one, write a file with a subclass of Job and a function that reads its keys,
// and give that function a row here. The subclass makes the kind's agents, lists its demand if it can, and
// adds its part to the summary and to the result's files: see workload/job.hpp.
#pragma once

#include "scenario/jobs/job_keys.hpp"

namespace pcclab {

/// Reads the keys that only this kind has, and makes the job. Throws InputError.
using JobReader = std::unique_ptr<Job>(JobKeys& job);

struct JobKind {
    /// The value of the key `kind`.
    std::string_view name;
    JobReader* read;
    /// Unless this is set, a job with one host is refused before its reader is called.
    bool allows_one_host = false;
};

JobReader read_incast, read_permutation, read_flow_list, read_poisson, read_training, read_trace,
    read_inference;
std::unique_ptr<Job> read_collective(JobKeys& job, Operation operation);
std::unique_ptr<Job> read_exchange(JobKeys& job, Operation operation);

template <Operation operation>
constexpr JobKind collective_kind() {
    return {name_of(operation), [](JobKeys& job) {
                return is_exchange(operation) ? read_exchange(job, operation)
                                              : read_collective(job, operation);
            }};
}

inline constexpr auto job_kinds = std::to_array<JobKind>({
    {"incast", read_incast},
    {"permutation", read_permutation},
    {"flows", read_flow_list},
    {"poisson", read_poisson},
    collective_kind<Operation::allreduce>(),
    collective_kind<Operation::allgather>(),
    collective_kind<Operation::reducescatter>(),
    collective_kind<Operation::broadcast>(),
    collective_kind<Operation::reduce>(),
    collective_kind<Operation::alltoall>(),
    collective_kind<Operation::sendrecv>(),
    collective_kind<Operation::gather>(),
    collective_kind<Operation::scatter>(),
    collective_kind<Operation::dispatch>(),
    collective_kind<Operation::combine>(),
    {.name = "training", .read = read_training, .allows_one_host = true},
    {.name = "inference", .read = read_inference, .allows_one_host = true},
    {.name = "trace", .read = read_trace, .allows_one_host = true},
});

}  // namespace pcclab
