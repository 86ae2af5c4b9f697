// The ranks' samples, each on times of its own, brought onto one time axis.
#pragma once

#include "backend/testbed/card/port_counters.hpp"
#include "backend/testbed/control/messages.hpp"

namespace pcclab {

class SampleCurves {
public:
    SampleCurves(Time origin, std::size_t ranks) : origin_(origin), own_(ranks), ports_(ranks) {}

    void add(HostId rank, const talk::Progress& progress);

    /// The sum of the NICs' counters with this meaning, from `from` to their last reading. Nothing if there
    /// is none.
    std::optional<double> counted(CounterMeaning meaning, Time from) const;
    Series series(Time end) const;

private:
    /// Between two rows a total moves evenly, and a level stays.
    double value_at(const talk::SampleRows& rows, std::size_t column, Time time, bool is_level) const;

    Time origin_;
    std::vector<talk::SampleRows> own_;
    std::vector<talk::SampleRows> ports_;
};

}  // namespace pcclab
