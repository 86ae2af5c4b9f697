// Records the load on every link, for the report's map.
#pragma once

#include <vector>

#include "backend/packet/deployment.hpp"
#include "results/series.hpp"

namespace pcclab {

/// Samples what every port has sent and how long it was paused. When its samples run out it drops every other
/// one, and a larger fabric gets fewer; one that is too large to draw gets none.
class LinkRecorder {
public:
    LinkRecorder(const Deployment& deployment, Time start, Time interval);

    /// Takes a sample if one is due.
    void visit(Time now);
    void sample(Time now);
    LinkMap map() const;

    void list_state(auto& state) { state(interval_, samples_); }

private:
    struct Totals {
        Bytes sent;
        Time paused{};
    };
    struct Sample {
        Time time;
        /// These are indexed by PortId.
        std::vector<Totals> ports;
    };

    const Deployment& deployment_;
    const fabric::Fabric& fabric_;
    Time interval_;
    std::size_t most_intervals_;
    /// The first sample stands for the start of the run.
    std::vector<Sample> samples_;
};

}  // namespace pcclab
