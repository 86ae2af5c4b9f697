// All that a run needs of MPI. harness/mpi has the module that implements it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace pcclab {

class ProcessLink {
public:
    virtual ~ProcessLink() = default;

    virtual std::uint32_t rank() const = 0;
    virtual std::uint32_t count() const = 0;
    /// Counts the processes on this machine, this one too.
    virtual std::uint32_t count_here() const = 0;
    /// Sends a message to each other process, and waits for one from each. Both lists are indexed by rank,
    /// and this process's own entries are left alone.
    virtual void exchange(std::span<const std::string_view> outgoing, std::span<std::string> incoming) = 0;
    /// Ends all of the processes with this exit status.
    virtual void abort(int status) = 0;
};

}  // namespace pcclab
