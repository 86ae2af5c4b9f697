// The time series of a run, from which a report's charts are drawn.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "topology/wiring.hpp"
#include "units/units.hpp"

namespace pcclab {

/// One chart: lines that share a unit.
struct Panel {
    struct Line {
        std::string name;
        /// There is a value for each interval of the run. It is NaN where there is nothing to show.
        std::vector<float> values;
    };

    std::string id;
    std::string title;
    std::string unit;
    std::vector<Line> lines;
};

/// Every link's load and pauses, over a few intervals.
struct LinkMap {
    /// A frame has percentages of one interval. Each link of the topology has two, from `a` to `b` and back.
    struct Frame {
        Time end;
        std::vector<std::uint8_t> load;
        /// This list is empty if nothing was paused.
        std::vector<std::uint8_t> paused;
    };

    /// Returns the place in a frame's lists of what a port sends.
    static std::size_t index_of(const fabric::Wiring& wiring, fabric::PortId port) {
        return 2 * std::size_t{wiring.link_index(port)} +
               (wiring.node_of(port) == wiring.link(port).a ? 0 : 1);
    }

    std::vector<Frame> frames;
};

struct Series {
    /// The end of each interval.
    std::vector<Time> times;
    std::vector<Panel> panels;
    LinkMap links;
};

/// A watcher is called as a run goes on, with a function that gives its series so far.
using SeriesWatcher = std::function<void(const std::function<Series()>&)>;

}  // namespace pcclab
