// Brings the ranks' samples, each taken at times of its own, onto one time axis.
#pragma once

#include "backend/testbed/card/port_counters.hpp"
#include "backend/testbed/control/messages.hpp"

namespace pcclab {

class SampleSeries {
public:
    SampleSeries(Time origin, std::size_t ranks) : origin_(origin), own_(ranks), ports_(ranks) {}

    void add(HostId rank, const protocol::Progress& progress);

    /// Sums the NICs' counters that have this meaning, from `from` to their last reading. Returns nothing if
    /// no NIC has such a counter.
    std::optional<double> counted(CounterMeaning meaning, Time from) const;
    Series series(Time end) const;

private:
    /// Between two rows a total is interpolated, and a level keeps its earlier value.
    double value_at(const protocol::SampleRows& rows, std::size_t column, Time time, bool is_level) const;

    Time origin_;
    std::vector<protocol::SampleRows> own_;
    std::vector<protocol::SampleRows> ports_;
};

}  // namespace pcclab
