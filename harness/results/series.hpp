#pragma once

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

struct Series {
    /// The end of each interval.
    std::vector<Time> times;
    std::vector<Panel> panels;
};

}  // namespace pcclab
