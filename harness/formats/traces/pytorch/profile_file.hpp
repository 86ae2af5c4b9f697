// Reads what matters of one rank's PyTorch profile: its kernels, and the calls that launched NCCL's.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

/// When an event ran, in microseconds that may count from 1970.
struct ProfileInterval {
    auto operator<=>(const ProfileInterval&) const = default;

    double start = 0;
    double end = 0;
};

/// What an event's `args` say of a call of torch.distributed. A list is text, as the profiler writes it.
struct ProfiledCall {
    std::string name;
    std::string type;
    std::string group;
    std::string ranks;
    std::string in_splits;
    std::string out_splits;
    std::optional<double> in;
    std::optional<double> out;
    /// The other end of a transfer, as a rank of the job.
    std::optional<std::uint32_t> peer;
    /// The other end of a transfer or the root of a collective, as a rank of the group.
    std::optional<std::uint32_t> member;
    std::optional<std::int64_t> sequence;
    std::uint32_t group_size = 0;
    std::optional<std::uint32_t> first_rank;
    std::optional<std::uint32_t> rank_stride;
    std::uint32_t line = 0;
};

struct NcclKernel {
    std::string name;
    ProfileInterval time;
    std::uint32_t line = 0;
    /// The calls whose work the kernel does. There are several for a batch, and none if they are unknown.
    std::vector<ProfiledCall> calls;
    /// The kernel does more of the work of the one that was launched before it.
    bool continues = false;
    bool has_launch = false;
    bool is_in_graph = false;
};

struct ProfileFile {
    std::optional<std::uint32_t> rank;
    /// This is 0 if the profile does not say.
    std::uint32_t world_size = 0;
    std::map<std::string, std::vector<std::uint32_t>> groups;
    /// The kernels are in the order of their starts.
    std::vector<NcclKernel> nccl_kernels;
    std::vector<ProfileInterval> other_kernels;
    /// The devices that ran NCCL's kernels.
    std::set<std::string> devices;
    /// This counts the kernels of other libraries that move data between GPUs, and names the first.
    std::size_t foreign_kernels = 0;
    std::string foreign_kernel;
    /// This counts the sends and receives that no kernel of the profile carried out.
    std::size_t unlaunched = 0;
};

/// Throws InputError.
ProfileFile read_profile_file(const fs::path& path);

bool is_deepep_kernel(std::string_view name);

}  // namespace pcclab
