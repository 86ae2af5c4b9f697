#pragma once

#include <functional>
#include <string>
#include <vector>

#include "units/units.hpp"

namespace pcclab {

/// One chart: lines that share a unit.
struct Panel {
    struct Line {
        std::string name;
        /// One for each interval of the run; NaN where there is nothing to show.
        std::vector<float> values;
    };

    std::string id;
    std::string title;
    std::string unit;
    std::vector<Line> lines;
};

/// Every link's load and pauses, over a few intervals.
struct LinkMap {
    /// Percentages of an interval: two for each link of the topology, from `a` to `b` and back.
    struct Frame {
        Time end;
        std::vector<std::uint8_t> load;
        /// Empty if nothing was paused.
        std::vector<std::uint8_t> paused;
    };

    std::vector<Frame> frames;
};

struct Series {
    /// The end of each interval.
    std::vector<Time> times;
    std::vector<Panel> panels;
    LinkMap links;
};

/// Called as a run goes on, with a function that gives its series so far.
using SeriesWatcher = std::function<void(const std::function<Series()>&)>;

}  // namespace pcclab
