// All that crosses one server's NVLink: single messages, and the collectives that stay inside the server.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "server/nvswitch.hpp"
#include "workload/collective/phases.hpp"

namespace pcclab {

/// When all the ranks of a collective have joined, its transfers cross NVLink. They go in pieces, so that
/// other traffic gets its turns in between. A collective that has its GPUs to itself always takes the same
/// time, so its pieces are booked only if other traffic comes.
class ServerNvlink final : Waiter {
public:
    ServerNvlink(Transport& clock, fabric::NvSwitch& nvswitch, std::uint32_t gpus);
    ServerNvlink(ServerNvlink&&) = delete;

    /// Books a message between two hosts of the server, and returns when it has arrived.
    Time transfer(HostId from, HostId to, Bytes size);
    void join(const Collective& collective, Callback done);
    HostPair largest_transfer(const Collective& collective) const;

    void list_state(auto& state) {
        state(locals_, index_);
        state.each(undisturbed_);
    }

private:
    struct Local {
        struct Transfer {
            /// These two GPUs are numbered within the server.
            std::uint32_t from;
            std::uint32_t to;
            Bytes size;
        };

        /// Books the next piece at `due`, which then becomes the time at which that piece has left.
        void book_piece(fabric::NvSwitch& nvswitch);

        std::vector<std::uint32_t> gpus;
        std::vector<Transfer> transfers;
        HostPair largest;
        std::uint32_t pieces = 1;
        /// The least time over which the kernels spread the pieces, and what follows the last piece.
        Time busy{};
        Time fill{};
        /// The pieces take this long with nothing else in the way.
        Time alone{};

        std::vector<Callback> joined;
        std::uint32_t next_piece = 0;
        Time due{};
        /// A wake at any other time is out of date.
        Time wake = never;
    };

    Local plan(const Collective& collective) const;
    void start(std::uint32_t index);
    void resume(std::uint32_t index) override;
    void wait_until(std::uint32_t index, Time time);
    /// Books what the GPU's undisturbed collective has sent so far, if it has one.
    void disturb(std::uint32_t gpu);

    Transport& clock_;
    WaiterId id_;
    fabric::NvSwitch& nvswitch_;
    std::vector<Local> locals_;
    /// Finds a collective by its job and its id.
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> index_;
    /// For each GPU, this names the collective that has had it to itself so far.
    std::vector<std::optional<std::uint32_t>> undisturbed_;
};

}  // namespace pcclab
