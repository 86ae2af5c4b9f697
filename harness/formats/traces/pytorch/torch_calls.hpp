// The calls of torch.distributed, as the flight recorder and the profiler both record them. Each rank knows
// only its own part of a call, so the ranks' records are brought together before they become a trace.
#pragma once

#include <deque>

#include "formats/traces/rank_files.hpp"

namespace pcclab {

struct TorchCall {
    static constexpr std::int64_t no_sequence = -1;

    bool is_transfer() const { return event.kind != TraceEvent::Kind::collective; }

    /// A reader leaves the size to reconcile_calls(), and gives the splits if they were recorded.
    TraceEvent event;
    /// The call's number among its group's collectives, or among this rank's transfers on that group. The
    /// calls of one batch share it.
    std::int64_t sequence = no_sequence;
    Bytes input;
    std::optional<Bytes> output;
    /// What an AlltoAll receives from each rank, if that was recorded.
    std::vector<Bytes> received;
    /// Calls that were launched together have the same number here.
    std::uint32_t launch = 0;
    /// The rank's own place in the group, if the record states it.
    std::optional<std::uint32_t> place;
    /// The index of the data type in the capture's list.
    std::uint8_t type = 0;
    bool root_is_known = false;
    /// The peer is a rank of the job, and not of the group.
    bool peer_is_global = false;
    /// An AlltoAll that has no splits is known to send the same to every rank.
    bool is_even = false;
    /// This is an AllGather or a ReduceScatter whose ranks have shares of different sizes.
    bool shares_differ = false;
    /// The other ranks of the call have it too, so it is replayed.
    bool kept = false;
};

struct TorchRank {
    /// Returns the call where it is stored. Throws InputError past the limit.
    TorchCall& add(TorchCall call);
    Origin origin_of(const TorchCall& call) const { return {file.script.file, call.event.line}; }

    RankFile file;
    std::deque<TorchCall> calls;
    /// The record starts where every rank's does, as that of a ring buffer that has not wrapped.
    bool is_whole = false;
    /// The record leaves out calls, as a dump of only the unfinished ones does.
    bool has_gaps = false;
    /// The size that the record states for the group in each slot, where it states one.
    std::vector<std::uint32_t> group_sizes;
};

struct TorchCapture {
    std::uint8_t type_index(std::string_view name, const Origin& origin);

    std::deque<TorchRank> ranks;
    std::vector<std::string> types;
};

/// Sorts the ranks, gives each call its size, and marks the calls that will be replayed. A rank that has no
/// calls gets its part of the other ranks'. The input must have its world size. Throws InputError where the
/// records disagree.
void reconcile_calls(TorchCapture& capture, TraceInput& input);

/// Joins the ranks' scripts into the input's trace, and empties the capture.
void join_torch_ranks(TorchCapture& capture, TraceInput& input);

/// Returns 0 to `count` - 1.
std::vector<std::uint32_t> first_ranks(std::uint32_t count);

}  // namespace pcclab
