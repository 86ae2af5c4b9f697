// The hybrid back end. It is a run on packets from which two kinds of thing are left out: repeats of a
// collective, which are drawn from those that went as packets (repeat_learner.hpp), and spans in which a
// partition is steady (steady_spans.hpp). It knows nothing of any algorithm.
//
// A run that needs packets gets them for its neighbours too (packet_need.hpp).
// A drawn run among those sends the rest of its bytes as packets. A fault or a host's call does
// the same to every run, and has everything learnt again.
//
// Servers only post notices, and act on what was decided before their window. The coordinator reads the
// notices in one order, at multiples of the lookahead, so no result depends on the threads or the windows.
#pragma once

#include <deque>
#include <map>

#include "backend/hybrid/drawn_runs.hpp"
#include "backend/hybrid/long_runs.hpp"
#include "backend/hybrid/packet_need.hpp"
#include "backend/hybrid/pilot_runs.hpp"
#include "backend/hybrid/sampling.hpp"
#include "backend/hybrid/steady_spans.hpp"

namespace pcclab {

class HybridCoordinator final : public Skipper {
public:
    explicit HybridCoordinator(Deployment& deployment);

    Time next_visit() const override;
    void visit(Time now) override;
    Time acts_until(Time quiet_since) const override;
    void list_state(State& state) override;
    void resume_at(Time time) override { next_change_ = next_change(std::max(time - Time{1}, Time{})); }

    SkippedTotals totals(Time now) override;
    std::vector<SkippedAtPort> ports(Time now, Detail detail) override;
    fabric::ReceivedPayload payload(const Connection& connection) const override {
        return ledger_.payload(connection);
    }
    void finish(RunRecord& record) override;

private:
    void on_joined(const Notice& notice);
    void on_finished(const Notice& notice);
    void on_flow_opened(const Notice& notice);
    void on_flow_ended(const Notice& notice);

    ActivityRun& open_run(Activity& activity, bool on_packets, std::size_t ranks);
    void start(ActivityRun& run, Time time);
    void end(ActivityRun& run, Time time);
    /// Moves to packets the runs that PacketNeed::around() names, and returns them.
    std::vector<ActivityRun*> spread_need(ActivityRun& run);
    void move_to_packets(ActivityRun& run);
    void decide_on(LongRuns::Due& due);
    void choose_draw(ActivityRun& run);
    void report_progress(ActivityRun& pilot);
    /// Draws the pilot's followers again, from this sample.
    void report(const ActivityRun& pilot, const std::shared_ptr<const RepeatSample>& sample, bool is_last);
    void move_off_packets(ActivityRun& run);
    /// Takes up that the run has come, or has gone to packets or left them.
    void update_around(ActivityRun& run, Time time);
    /// Takes up a change among the run's neighbours.
    void update(ActivityRun& run, Time time);

    Time next_change(Time after) const;
    void find_pilot_kinds();
    void on_fabric_changed();
    void on_measuring_begun();
    std::vector<ActivityRun*> open_runs() const;
    void use_links_for_flow(Activity& activity, RankTicket ticket) const;

    Deployment& deployment_;
    Time window_;
    Time now_{};
    ActivityTable collectives_;
    std::map<const Communicator*, CommunicatorState> communicators_;
    /// The flows that are under way, and the streams, by their server and their handle there.
    std::map<std::pair<std::uint32_t, std::uint32_t>, Activity> flows_;
    NoticeBoard notices_;
    std::vector<Notice> taken_;
    /// There are no servers if the scenario has nothing that could be skipped.
    std::deque<HybridServer> servers_;

    AuditTally audits_;
    SkipLedger ledger_;
    LinkSharing sharing_;
    DrawnUsage drawn_usage_{ledger_, sharing_};
    PacketNeed need_;
    Sampling sampling_;
    DrawnRuns drawn_;
    SteadySpans spans_;
    LongRuns long_runs_;
    PilotRuns pilots_;
    Random random_;

    Time next_change_;
    Time measure_from_;
    std::uint64_t runs_opened_ = 0;
    std::uint64_t runs_drawn_ = 0;
    /// This counts the runs under way that are not on packets.
    std::size_t off_packets_ = 0;
};

}  // namespace pcclab
