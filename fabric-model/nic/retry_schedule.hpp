// When a QP that gets no ACK sends again, and when it gives up.
#pragma once

#include <cstdint>
#include <string>

#include "nic/nic_settings.hpp"
#include "routing/routes.hpp"

namespace pcclab::fabric {

/// Verbs' rule is that a QP waits `timeout` each time, and fails when that has passed after its last retry.
/// Under NVIDIA's adaptive retransmission the wait starts shorter and doubles up to `timeout`, and the QP
/// fails after `timeout` times `retries` with no progress ("Adaptive Retransmission: Parameters Control").
class RetrySchedule {
public:
    explicit RetrySchedule(const NicSettings& settings);

    bool is_adaptive() const { return first_ < longest_; }
    /// Returns `never` for a QP that has no timer.
    Time first_wait() const { return first_; }
    /// Returns how long a QP goes with no progress before it fails, which may be `never`.
    Time total() const { return total_; }
    /// Returns when a wait that starts `now` ends, after this many timeouts in a row. It may be `never`.
    Time deadline(Time now, std::uint32_t timeouts) const {
        const Time wait = timeouts == 0 ? first_ : wait_after(timeouts);
        return wait == never ? never : now + wait;
    }
    /// Tells whether a QP fails when it has timed out this many times in a row.
    bool is_exhausted_by(std::uint32_t timeouts) const { return time_of(timeouts) >= total_; }

    /// From this many timeouts in a row, a QP repeats only its first unacknowledged packet until an ACK
    /// comes. So it does not fill a dead path at line rate for the whole of an outage.
    static constexpr std::uint32_t timeouts_before_one_packet = 2;

private:
    Time wait_after(std::uint32_t timeouts) const;
    /// Returns the sum of the first waits.
    Time time_of(std::uint32_t timeouts) const;

    Time longest_;
    Time first_;
    Time total_ = never;
};

/// Returns the message with which a run ends when a QP gives up.
std::string describe_exhausted_qp(const Wiring& wiring, EndpointPair qp, Time now);

}  // namespace pcclab::fabric
