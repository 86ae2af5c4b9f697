// The units that the hybrid back end decides on. An activity is a collective that spans servers, or a flow.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backend/common/step_integral.hpp"
#include "backend/hybrid/repeat_learner.hpp"
#include "backend/hybrid/skip_ledger.hpp"

namespace pcclab {

struct Activity;

/// Names a rank's place in its server while it takes part in one run.
struct RankTicket {
    std::uint32_t server = 0;
    std::uint32_t slot = 0;
    std::uint64_t serial = 0;
};

/// One run of an activity. It is open from the first rank's join, and under way from the last rank's.
struct ActivityRun {
    bool is_under_way() const { return start != never; }
    void list_state(State& state) {
        state(serial, on_packets, is_needed, needs_partition, needs_seen, is_audit, start, is_first, ranks,
              joined, places, placed, mark, share, beside_drawn, met, has_met_flow, draw, progress,
              follows_draw, follows_pilot, released, next_release, finishes, last_transfer, counters,
              older_part, newer_part, skipped_payload, skipped_usage, is_suspended, booked_part, is_cut_short,
              next_observation);
    }

    Activity& activity;
    /// Runs are numbered in the order in which they open.
    std::uint64_t serial;
    bool on_packets;
    /// The run needs packets for its own sake, and perhaps for its whole partition.
    bool is_needed = false;
    bool needs_partition = false;
    /// PacketNeed had seen this many needs when it last looked for one beside the run, before its start.
    std::uint64_t needs_seen = 0;
    bool is_audit = false;
    Time start = never;

    /// No run of its communicator has started before it.
    bool is_first = false;

    /// A flow has one ticket, whose slot is its connection's handle. A rank that has not joined has none.
    std::vector<std::optional<RankTicket>> ranks;
    std::uint32_t joined = 0;

    /// LinkSharing keeps these: the run's place on each of its links, when it took them, and a search's mark.
    struct Place {
        /// This is the run's index among the link's users.
        std::uint32_t index;
        /// This was the integral of the link's overload when the run came.
        double overload_s;
    };
    std::vector<Place> places;
    Time placed{};
    std::uint64_t mark = 0;
    /// These are its share of its links, and 1 while a run that is drawn shares them.
    StepIntegral share;
    StepIntegral beside_drawn;
    /// The run has shared links with these collectives.
    std::vector<Activity*> met;
    bool has_met_flow = false;

    /// A run that has a draw goes from 0 to 1 by it. The draw decides when its ranks leave, if the run is not
    /// on packets, or if its packets lack a neighbour's.
    std::optional<RepeatFit::Draw> draw;
    StepIntegral progress;
    bool follows_draw = false;
    bool follows_pilot = false;
    std::uint32_t released = 0;
    Time next_release = never;

    /// A run on packets has these. The counters were read at its start, if it can still give a sample.
    std::vector<std::pair<Time, std::uint32_t>> finishes;
    HostPair last_transfer;
    std::optional<Usage> counters;
    /// A long run had added this usage by the time that it had delivered this payload. The older of the two
    /// leaves at least a third of what has been delivered since.
    struct Part {
        Usage usage;
        double payload = 0;
    };
    Part older_part;
    Part newer_part;
    /// Its steady spans skipped this much payload, with this usage.
    double skipped_payload = 0;
    Usage skipped_usage;
    bool is_suspended = false;

    /// This share of the run's payload was sent or drawn before it last went to packets or left them.
    double booked_part = 0;
    /// The rest of its messages have been left out, and it is drawn once the last are done.
    bool is_cut_short = false;
    Time next_observation = never;
};

/// The collectives of one communicator use the same QPs, so each leaves the rates that the next starts from.
struct CommunicatorState {
    /// This is the collective whose run opened last, if that run needed packets.
    const Activity* last_needed = nullptr;
    /// One of the collectives has started a run, and one has ended a run on packets.
    bool has_run = false;
    bool is_warm = false;
};

/// The account of a collective's drawn runs among one case of neighbours.
struct UsageBook {
    /// The account's usage is that of this collective and case. It was taken up when that and its kind had so
    /// many samples, and the account had this payload.
    struct Source {
        const Activity* sampled;
        UsageCase of_case;
        double samples;
        double payload;
    };

    SkipLedger::Account* account = nullptr;
    std::optional<Source> source;
    /// This is the payload of the drawn runs that have ended.
    double drawn_payload = 0;
    /// Each of its links had about this overload in the latest of them.
    std::vector<float> overloads;
};

/// Servers read an activity while they run, and count their own ranks' joins. All else changes between
/// windows.
struct Activity {
    bool needs_packets() const { return !learner || learner->fit() == nullptr; }
    /// Returns whether the run with this number, counted from 0, goes as packets.
    bool is_on_packets(std::uint64_t run) const {
        if (run - ended < open.size()) return open[run - ended]->on_packets;
        return (needs_packets() && !may_follow_pilots) || is_audit_due || joins_neighbours ||
               (communicator->last_needed != nullptr && communicator->last_needed != this);
    }
    /// Every activity of a collective must have a name. The runs get names.
    void list_state(State& state) {
        state(job, budget, joins, ended, use, learner, leader, may_follow_pilots, is_audit_due,
              joins_neighbours, was_drawn, usages, books);
        if (communicator != nullptr) state(*communicator);
        open.resize(state.length(open.size()));
        for (std::unique_ptr<ActivityRun>& run : open) {
            if (!run) run = std::make_unique<ActivityRun>(ActivityRun{*this});
            state(*run);
            state.name(*run);
        }
    }

    std::uint32_t job = 0;
    /// These two are null for a flow.
    const Collective* collective = nullptr;
    CommunicatorState* communicator = nullptr;
    ErrorBudget budget;
    std::vector<std::uint64_t> joins;
    std::uint64_t ended = 0;
    std::vector<std::unique_ptr<ActivityRun>> open;

    /// The use is null before the first run of an uneven AlltoAll or an exchange, and from a fault to the
    /// next run.
    std::shared_ptr<const LinkUse> use;
    /// An activity that cannot be drawn has no learner.
    std::unique_ptr<RepeatLearner> learner;
    /// This collective goes through the firmware's transient for it, as Leaders decides.
    const Activity* leader = nullptr;
    /// While it has no fit, its ranks join off packets, and PilotRuns decides once all have joined.
    bool may_follow_pilots = false;
    bool is_audit_due = false;
    /// The next run goes as packets, because a neighbour's will.
    bool joins_neighbours = false;
    /// The QPs of a collective that is drawn before it has gone as packets are opened once, for the record.
    bool was_drawn = false;
    std::array<MeanUsage, usage_cases> usages;
    /// There is a book for each case but the last, which has only one run.
    std::array<UsageBook, fresh_firmware> books;
};

}  // namespace pcclab
