// The sending half of a NIC's transport, as everything outside the NIC sees it.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "cluster/cluster.hpp"
#include "engine/scheduled_device.hpp"
#include "nic/nic_port.hpp"
#include "nic/nic_settings.hpp"
#include "nic/qp_spec.hpp"
#include "nic/send_queue.hpp"
#include "state/packing_table.hpp"
#include "support/random.hpp"

namespace pcclab::fabric {

/// A QP had no ACK for as long as its RetrySchedule allows.
struct RetriesExhausted : std::runtime_error {
    explicit RetriesExhausted(const QpSpec& spec)
        : std::runtime_error("a QP used up its retries"), qp(spec) {}
    QpSpec qp;
};

/// What a NIC lends to its transport.
struct NicParts {
    ScheduledDevice& server;
    const NicSettings& settings;
    std::span<NicPort> ports;
    NicClock clock;
    Random& random;
    cores::Cluster& cluster;
    std::vector<Completion>& completions;
    /// This names the server's present routes.
    const Routes* const& routes;
};

/// Runs reliable QPs as the firmware directs. It raises the firmware's events and applies the results, and
/// has no congestion control of its own. What runs for every packet is not virtual: Nic knows each transport.
class Requester {
public:
    struct QpStatus {
        QpSpec spec;
        /// This is the firmware's rate, or what its window carries on the longest idle path if that is less.
        Rate rate;
        /// A busy QP has data to send, or to have acknowledged.
        bool busy;
        /// The QP sends again at this time if no ACK comes. It is `never` if no ACK is owed.
        Time deadline;
        std::optional<Bytes> window;
        /// This is the firmware's rate alone.
        Rate pacing;
    };

    /// What a QP has sent, and what it waits for.
    struct QpProgress {
        /// These count the packets that were sent for the first time and again, modulo 2^32.
        std::uint32_t fresh;
        std::uint32_t repeats;
        /// This allows for a window, as QpStatus::rate does.
        cores::RateUnits rate;
        bool is_busy;
        bool is_suspended;
        /// It has a packet that only the firmware or its port holds back.
        bool can_send;
        /// It has timed out, or has packets to send again.
        bool is_recovering;
        /// An ACK has been owed since this time, which is `never` if none is.
        Time waits_since;
    };

    Requester(Requester&&) = delete;

    virtual QpIndex open(const QpSpec& spec) = 0;
    virtual void post(Time now, QpIndex index, Bytes size) = 0;
    /// Stops the QP for good. It sends nothing more, and completes no message.
    virtual void close(QpIndex index) = 0;

    virtual std::uint32_t qps() const = 0;
    virtual QpStatus status(QpIndex index) const = 0;
    virtual QpProgress progress(QpIndex index) const = 0;
    std::uint64_t rate_changes() const { return rate_changes_; }
    Time last_timeout() const { return last_timeout_; }

    // With the rest, a span of time is skipped.

    /// The QP sends no data until resume(). It still takes replies, and its timer still runs.
    virtual void suspend(QpIndex index) = 0;
    virtual void resume(Time now, QpIndex index) = 0;
    /// Returns how many packets leave_out() may take from the QP.
    virtual std::int64_t unsent_packets(QpIndex index) const = 0;
    /// Shortens the QP's last message by this many full packets.
    virtual void leave_out(QpIndex index, std::int64_t packets) = 0;
    /// Sets the clock of the firmware's timestamps back, or forward by a span that is negative.
    void set_clock_back(Time span);
    Time clock_loss() const { return clock_loss_; }
    Time last_probe() const { return last_probe_; }

    /// Waits for the settings' first call from this time on. A branch has calls that its checkpoint had not.
    void await_calls_from(Time time);

protected:
    enum class Gate : std::uint8_t { open, suspended, closed };

    /// Firmware that has set no window has this one.
    static constexpr std::uint32_t no_window = UINT32_MAX;

    explicit Requester(const NicParts& parts)
        : server_(parts.server),
          settings_(parts.settings),
          ports_(parts.ports),
          clock_(parts.clock),
          random_(parts.random),
          cluster_(parts.cluster),
          completions_(parts.completions) {}
    ~Requester() = default;

    cores::RateUnits first_rate(Rate port) const;
    /// Returns `rate`, or the share of `port` that the window fills if that is less.
    cores::RateUnits rate_within(std::uint32_t window, cores::RateUnits rate, Rate port) const;
    QpStatus status_of(const QpSpec& spec, std::uint32_t window, cores::RateUnits rate, Rate port) const;
    /// A port that is idle waits for the host's bus, whose latency varies.
    void wait_for_bus(Time now, Port& wire);
    /// Returns when the next of the settings' calls for this NIC is due, which may be `never`.
    Time next_host_call();
    void make_host_call(Time now);
    /// Sets the timer for next_host_call(), in place of any that was set.
    virtual void reset_host_timer() = 0;
    void list_totals(State& state) { state(clock_, clock_loss_, last_timeout_, last_probe_, rate_changes_); }

    ScheduledDevice& server_;
    const NicSettings& settings_;
    std::span<NicPort> ports_;
    NicClock clock_;
    /// The clock has been set back by this much in all.
    Time clock_loss_{};
    Random& random_;
    cores::Cluster& cluster_;
    std::vector<Completion>& completions_;
    Time last_timeout_{};
    Time last_probe_{};
    std::uint64_t rate_changes_ = 0;

private:
    std::size_t next_call_ = 0;
};

}  // namespace pcclab::fabric
