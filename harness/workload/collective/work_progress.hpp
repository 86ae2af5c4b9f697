// How far a rank has got with one ChannelWork.
#pragma once

#include <algorithm>
#include <vector>

#include "workload/collective/collective.hpp"

namespace pcclab {

struct WorkProgress {
    /// The work's end of one of its connections.
    struct End {
        Transport::Handle handle;
        /// Each slice is this many messages.
        std::uint32_t pieces;
        std::uint32_t pieces_completed = 0;
        std::uint64_t completed = 0;
        /// The work has posted this much on the connection, with the protocol's flags.
        Bytes bytes_posted;
    };

    /// Returns how many slices every one of the connections has completed.
    static std::uint64_t completed(const std::vector<End>& ends) {
        std::uint64_t least = UINT64_MAX;
        for (const End& end : ends) least = std::min(least, end.completed);
        return least;
    }

    bool finished() const { return next_done == slices && completed(out) >= sent; }

    /// A ring ends with a step that only receives. That step is never left out.
    std::uint32_t closing_slices() const { return work.steps == 1 ? 0 : work.slices_per_chunk; }
    /// Returns the slice at a place among those that are not left out.
    ChannelWork::Slice slice(std::uint64_t index) const {
        return work.slice(index + closing_slices() < slices ? index : index + left_out);
    }
    /// Leaves out the last slices before the closing ones. All works that a chain of connections joins must
    /// leave out the same, and as many of those must be sent as are received.
    void leave_out(std::uint64_t count) {
        slices -= count;
        left_out += count;
    }

    ChannelWork work;
    WorkTimes times;
    /// This token says that the threads have finished a slice.
    std::uint32_t timer;
    /// The work runs this many slices. A back end that skips a span of time leaves out the others.
    std::uint64_t slices;
    std::uint64_t left_out = 0;
    std::vector<End> in;
    std::vector<End> out;
    /// The next slice for the threads to take up, the next for them to finish, and the next to post a receive
    /// for.
    std::uint64_t next = 0;
    std::uint64_t next_done = 0;
    std::uint64_t next_posted = 0;
    Time busy_until{};
    Time last_done{};
    /// These count the slices on each connection. A slice is taken when the threads take it up, and its slot
    /// is free when they have finished it.
    std::uint64_t posted = 0;
    std::uint64_t taken = 0;
    std::uint64_t freed = 0;
    std::uint64_t sent = 0;
};

}  // namespace pcclab
