// What the logs of all ranks show together, and above all which calls were launched as a group. NCCL does not
// log ncclGroupStart() and ncclGroupEnd(), and raises opCount only after a launch that needs its proxy
// thread.
#pragma once

#include "formats/traces/trace_input.hpp"

namespace pcclab {

/// What a line of the log says beside its event.
struct LoggedCall {
    std::uint64_t op_count = 0;
    /// These are the numbers of an ncclDataType_t and an ncclRedOp_t.
    std::uint8_t type = 0;
    std::uint8_t reduction = 0;
};

struct LoggedRank {
    std::string host;
    /// There is a call for each event of the rank's script.
    std::vector<LoggedCall> calls;
};

/// Rank r runs on the r-th host. This adds a remark if that gives a rank other neighbours than it had.
void report_placement(Trace& trace, std::span<const LoggedRank> ranks);

/// Throws InputError where the ranks of a reduction differ in their data type or their operator.
void check_reductions(const Trace& trace, std::span<const LoggedRank> ranks);

/// Makes each launch wait for the collective or the receives of the launch before it. Throws InputError where
/// the ranks disagree.
void order_launches(TraceInput& input, std::span<const LoggedRank> ranks);

}  // namespace pcclab
