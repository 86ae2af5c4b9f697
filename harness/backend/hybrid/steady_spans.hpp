// Skips the spans in which a partition is steady.
//
// Each long run on packets is watched. When all of a partition's streams are steady, their QPs are suspended,
// and what they would have delivered at their mean speeds is left out of their work. The queues drain
// meanwhile, and the NICs' clocks stand still. A skip ends about when a stream does, or when a run joins the
// partition. It is at most a few times as long as what has been measured, and the packets that follow audit
// it. Each audit that agrees allows a longer one.
#pragma once

#include <map>
#include <set>

#include "backend/hybrid/link_sharing.hpp"
#include "backend/hybrid/rate_history.hpp"
#include "backend/hybrid/streams.hpp"

namespace pcclab {

class SteadySpans {
public:
    /// No run is watched unless one of its transfers has this much.
    static constexpr Bytes least_transfer = 1_MiB;

    SteadySpans(Deployment& deployment, const std::deque<HybridServer>& servers, LinkSharing& sharing,
                SkipLedger& ledger, AuditTally& audits);

    /// Call these when a run is under way on packets, and before it is removed.
    void watch(ActivityRun& run, Time now);
    void forget(const ActivityRun& run, Time now);
    /// Ends the skips that contend with a run that has come.
    void disturb(const ActivityRun& run, Time now);
    /// Ends every skip, and starts every measurement again.
    void restart(Time now);

    Time next_visit() const { return ticks_.empty() ? never : ticks_.begin()->first; }
    /// Returns the runs whose skips began.
    std::vector<ActivityRun*> visit(Time now);
    /// Leaves out what the skips have covered so far.
    void catch_up(Time now);
    /// Returns when the last skip is to end.
    Time skipping_until() const;
    std::uint64_t skips() const { return skips_begun_; }

    void list_state(State& state) {
        state(watches_);
        for (const auto& entry : watches_) state.name(entry.second);
        state(ticks_, skips_, skips_begun_);
    }

private:
    /// A reading of the counters, with the payload and the time that had been measured by then.
    struct CounterReading {
        Usage counters;
        double payload;
        Time measured;
    };

    /// What is known of a run's streams since its partition last changed.
    struct Measurement {
        /// Takes new readings, adds what was delivered since the last to `payload`, and returns the last.
        std::vector<Streams::Reading> read_again();

        Streams streams;
        RateHistory history;
        Time began;
        std::vector<Streams::Reading> readings;
        /// Nothing is measured at the start or after a skip, until an interval in which every stream has
        /// moved.
        bool is_refilling = true;
        double payload = 0;
        /// The older reading is the one to use, since it is late and yet covers a quarter of the history.
        std::optional<CounterReading> older;
        std::optional<CounterReading> newer;
        std::optional<std::vector<double>> speeds;
        /// A skip may be this many times as long as the history.
        double trust;
        /// The speeds may be wrong by this share.
        double tolerance;

        /// After a skip, these are the speeds that it used and its payload, and the speeds that followed it.
        std::vector<double> predicted;
        double predicted_payload = 0;
        std::vector<double> found;
        int audited_intervals = 0;
        /// Each stream has this many bytes still to leave out, since only whole slices can be.
        std::vector<double> owed;
    };

    struct Watch {
        ActivityRun* run;
        Time least_interval;
        Time next_tick = never;
        /// The wait grows while the run has nothing to skip.
        Time retry{};
        std::optional<Measurement> measurement;
        /// While the run is suspended, these name its skip and hold its skipped payload.
        std::optional<std::uint64_t> skip;
        SkipLedger::Account* account = nullptr;
    };

    struct Skip {
        std::vector<Watch*> members;
        Time from;
        Time until;
        Time caught_up;
    };

    Time next_flow_start(Time now);
    void set_tick(Watch& watch, Time time);
    void begin_measuring(Watch& watch, Time now);
    /// Returns whether the run is steady.
    bool measure(Watch& watch, Time now);
    void audit(Measurement& measurement, std::span<const RateHistory::Interval> interval);
    std::vector<ActivityRun*> try_to_skip(Watch& watch, Time now);
    void suspend(Watch& watch, std::uint64_t skip, Time now);
    void catch_up(Skip& skip, Time now);
    void end_skip(std::uint64_t id, Time now);

    Deployment& deployment_;
    const std::deque<HybridServer>& servers_;
    LinkSharing& sharing_;
    SkipLedger& ledger_;
    AuditTally& audits_;
    /// The flows that wait for no trigger start at these times, in order. The first skip makes the list.
    std::vector<Time> flow_starts_;
    Time window_ = deployment_.fabric().wiring().lookahead();
    /// The key is the run's serial number.
    std::map<std::uint64_t, Watch> watches_;
    std::set<std::pair<Time, std::uint64_t>> ticks_;
    std::map<std::uint64_t, Skip> skips_;
    std::uint64_t skips_begun_ = 0;
};

}  // namespace pcclab
