#pragma once

#include <functional>

#include "recording/recording.hpp"

namespace pcclab {

struct StressFinding {
    /// fault, starvation, wrap, or the kind of a warning.
    std::string kind;
    std::string text;
    std::uint64_t trial;
    /// As short as it could be made. For a wrap, its answers are those given with no wrap.
    Recording recording;
};

struct StressResult {
    std::uint64_t trials = 0;
    std::uint64_t events = 0;
    std::vector<StressFinding> findings;
};

/// Runs random trials that start from `base`, and keeps one finding for each cause. `go_on` is told each
/// trial's number, and may end the search.
StressResult stress(const std::shared_ptr<const cores::Image>& image, const Recording& base,
                    std::uint64_t seed, std::uint64_t trials,
                    const std::function<bool(std::uint64_t)>& go_on = {});

}  // namespace pcclab
