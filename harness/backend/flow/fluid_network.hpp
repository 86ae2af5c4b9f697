// The clock of a flow-level run, and the flows that share the links on it.
#pragma once

#include <deque>
#include <queue>

#include "backend/common/step_integral.hpp"
#include "backend/flow/fluid_routes.hpp"
#include "backend/flow/solver_budget.hpp"
#include "nic/retry_schedule.hpp"

namespace pcclab {

/// The time that a flow has spent being sent, by what set its rate.
struct FluidTimes {
    /// The flow would have needed this long alone, on this link. The link is absent if a window or the
    /// kernels set its rate.
    double alone_s = 0;
    std::optional<std::uint32_t> narrowest;
    /// It lost these times to faults, to its own job and to others, the last of it on these links.
    struct Shared {
        double seconds = 0;
        std::uint32_t link = 0;
        std::uint32_t job = 0;
    };
    Shared on_slowed_link;
    Shared with_own_job;
    Shared with_other_jobs;
    double outage_s = 0;
};

/// One entry of a flow job, one stream, or one phase of a collective. A phase is sent again each time its
/// collective runs.
struct FluidFlow {
    /// Returns what the largest transfer sends this time.
    double bytes() const { return loads.bytes * length; }

    CollectivePhase phase;
    std::uint32_t job = 0;
    /// The loads are worked out on first use, and again after the routes have changed.
    LinkLoads loads;
    std::uint32_t routes_version = 0;
    /// A stream's message is this many times the size of its phase.
    double length = 1;
    /// How many times that size has been sent, with the fraction of a time that was stopped, and in how many
    /// sendings.
    double times_sent = 0;
    double sendings = 0;
    Time first_start = never;
    /// When the last ACK was back, or the flow was stopped.
    Time last_end{};
    /// The largest transfer on the link that held the flow back as it ended.
    HostPair slowest;
    FluidTimes times;
    /// The flow has an id in the solver only while it is being sent.
    std::optional<fabric::MaxMin::Id> solver_id;
};

class FluidNetwork {
public:
    using FlowId = std::uint32_t;

    explicit FluidNetwork(const Scenario& scenario);

    Time now() const { return now_; }
    const FluidRoutes& routes() const { return routes_; }
    void wake_at(Time time, Callback callback) { events_.push({time, sequence_++, callback}); }

    /// Adds a flow that is not being sent yet.
    FlowId add_flow(CollectivePhase phase, std::uint32_t job);
    FluidFlow& flow(FlowId id) { return flows_[id]; }
    const std::deque<FluidFlow>& flows() const { return flows_; }
    /// Returns a flow's loads on the current routes.
    const LinkLoads& loads_of(FlowId id);

    /// `done` is notified when the flow's last byte has left, unless the flow is stopped first.
    void start(FlowId id, Callback done);
    void stop(FlowId id);
    /// Returns how many times the flow has been sent, with the fraction that is under way.
    double progress(const FluidFlow& flow) const;
    /// Returns the job's payload that has passed between servers so far.
    double delivered(std::uint32_t job) const { return jobs_[job].at(now_); }

    /// Brings the times of the flows that are being sent up to now.
    void settle_times();

    /// Returns the ports of the first QP that used up its retries, if one has.
    std::optional<fabric::EndpointPair> failed_qp() const { return failed_qp_; }

    /// Returns `never` if nothing more will happen.
    Time next_event();
    /// Moves the clock to a time no later than next_event(), and notifies the transport's waiters that are
    /// due.
    void advance(Time time, const Transport& transport);

private:
    struct Event {
        bool operator>(const Event& other) const {
            return time != other.time ? time > other.time : sequence > other.sequence;
        }

        Time time;
        std::uint64_t sequence;
        /// With no waiter, the event is the end or the timeout of a flow, and the token is that flow's id in
        /// the solver.
        Callback callback;
    };

    /// A flow stands still from when its path breaks until a QP sends on a path that is whole.
    struct Outage {
        fabric::EndpointPair qp;
        std::uint32_t timeouts = 0;
        Time deadline{};
        /// Up to this time the QP is still sending, so that a repaired path brings a NAK at once.
        Time sends_until{};
    };

    /// A flow while it is being sent.
    struct ActiveFlow {
        static constexpr FlowId unused = UINT32_MAX;

        FlowId flow = unused;
        Callback done;
        /// This counts up to the bytes of the flow's largest transfer.
        StepIntegral sent;
        /// The sequence number of the event that ends the flow at its current rate, or of its timeout.
        std::uint64_t end_event = 0;
        std::optional<Outage> outage;
        Time since{};
        /// These are the flow's rate alone, and whether another job holds it below that.
        double rate_alone = 0;
        bool meets_other_job = false;
        /// A fault has taken this share off the rate of the flow's narrowest link.
        double slowing = 0;
    };

    /// The end of a flow is obsolete if its rate has changed since the event was queued.
    bool is_obsolete(const Event& event) const {
        return event.callback.waiter == no_waiter &&
               active_[event.callback.token].end_event != event.sequence;
    }
    void activate(FlowId id, Callback done, double sent, std::optional<Outage> outage = {});
    Outage wait_for_ack(const FluidFlow& flow, double sent, std::uint32_t timeouts) const;
    void time_out(fabric::MaxMin::Id solver_id);
    bool can_move() const;
    ActiveFlow deactivate(fabric::MaxMin::Id solver_id);
    /// Returns whom to notify.
    Callback finish(fabric::MaxMin::Id solver_id);
    void set_rate(ActiveFlow& active, double rate);
    void note_narrowest(fabric::MaxMin::Id solver_id);
    void note_bottleneck(fabric::MaxMin::Id solver_id);
    void send_at(fabric::MaxMin::Id solver_id, double rate);
    void note_change(const FluidFlow& flow);
    void solve_at_once();
    void make_up_for_batch(fabric::MaxMin::Id solver_id);
    void solve();
    void change_fabric();

    const Scenario& scenario_;
    FluidRoutes routes_;
    fabric::MaxMin solver_;
    SolverBudget budget_;
    /// The first change whose solve was put off came at this time.
    Time batch_start_ = never;
    /// These flows have started since the last solve, and have no rate yet.
    std::vector<fabric::MaxMin::Id> without_rate_;
    fabric::RetrySchedule retries_;
    std::optional<fabric::EndpointPair> failed_qp_;
    std::uint32_t routes_version_ = 1;
    /// A fault next changes the fabric at this time.
    Time next_change_;
    std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
    std::uint64_t sequence_ = 1;
    Time now_{};
    std::deque<FluidFlow> flows_;
    /// The solver's ids index this list.
    std::vector<ActiveFlow> active_;
    std::vector<StepIntegral> jobs_;
};

}  // namespace pcclab
