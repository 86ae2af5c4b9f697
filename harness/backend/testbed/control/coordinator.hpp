#pragma once

#include "backend/testbed/control/collation.hpp"
#include "backend/testbed/control/rank_connections.hpp"

namespace pcclab {

/// Leads the ranks through one run. It moves no data itself.
class Coordinator {
public:
    Coordinator(const Scenario& scenario, RankConnections& crew)
        : scenario_(scenario), timeout_(scenario.testbed->timeout), crew_(crew) {}

    /// Connects the ranks and gives them a common start. Throws InputError.
    void start();
    RunRecord run(const std::function<bool(Time, double)>& progress, const SeriesWatcher& watcher);

private:
    void find_ports();
    void exchange_addresses();
    void set_clocks();
    void watch(const std::function<bool(Time, double)>& progress, const SeriesWatcher& watcher);
    void look_for_silence();
    void collect_reports();
    void take(RankConnections::Heard heard);
    /// The first cause decides the ending, unless it was an interrupt.
    void end_for(fabric::Ending::Kind kind, const std::string& message);

    const Scenario& scenario_;
    Time timeout_;
    RankConnections& crew_;
    TestbedRecord testbed_;
    RunClock clock_;
    std::optional<Collation> collation_;
    std::optional<fabric::Ending> ending_;
    std::vector<SteadyClock::time_point> last_heard_;
    SteadyClock::time_point last_move_;
    std::vector<bool> has_reported_;
};

}  // namespace pcclab
