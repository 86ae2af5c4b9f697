// What the drawn runs of collectives add to the counters.
//
// A send that meets a ring may draw a hundred times the CNPs of one that is alone, and runs that meet others
// go as packets far more often than their number warrants. So samples are kept apart by the run's neighbours,
// and a drawn run is booked at the usage of samples whose neighbours were like its own. A communicator's
// first run is booked at that of samples that met fresh firmware.
#pragma once

#include "backend/hybrid/link_sharing.hpp"

namespace pcclab {

class DrawnUsage {
public:
    DrawnUsage(SkipLedger& ledger, const LinkSharing& sharing) : ledger_(ledger), sharing_(sharing) {}

    /// Takes what the whole of a run on packets adds. Its job has run for `age`.
    void add_sample(const ActivityRun& run, const Usage& usage, bool is_warm, Time age);
    /// Books a run as skipped up to this share of it.
    void book(ActivityRun& run, double part, Time end);
    /// Has the ledger show a run that is under way as skipped up to this share, until the next call for it.
    void show(ActivityRun& run, double part, Time now);
    /// Drops a collective's samples. What it has skipped so far keeps their usage.
    void forget(Activity& activity);

    void list_state(auto& state) { state(without_usage_); }

private:
    /// Returns the book in which this much more of the run's payload is to be entered.
    UsageBook& book_for(ActivityRun& run, double payload, double weight, Time now);
    void update_account(const Activity& activity, std::span<const UsageCase> cases, UsageBook& book,
                        double payload);

    SkipLedger& ledger_;
    const LinkSharing& sharing_;
    /// These collectives were drawn before anything was known of their usage.
    std::vector<std::pair<Activity*, UsageCase>> without_usage_;
};

}  // namespace pcclab
