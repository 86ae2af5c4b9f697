// The search of `firmware stress` for events and parameters that break a firmware.
#pragma once

#include <functional>

#include "recording/recording.hpp"

namespace pcclab {

struct StressFinding {
    /// The kind is fault, starvation, wrap, or the kind of a warning.
    std::string kind;
    std::string text;
    std::uint64_t trial;
    /// This is the shortest recording found that still fails. For a wrap, it holds the answers that are given
    /// with no wrap.
    Recording recording;
    /// The path of that recording, once it has been stored.
    fs::path file;
};

struct StressResult {
    std::uint64_t trials = 0;
    std::uint64_t events = 0;
    std::vector<StressFinding> findings;
};

/// Runs random trials that start from `base`, and keeps one finding for each cause. `go_on` is called with
/// each trial's number, and ends the search by returning false.
StressResult search_for_failures(const std::shared_ptr<const cores::Image>& image, const Recording& base,
                                 std::uint64_t seed, std::uint64_t trials,
                                 const std::function<bool(std::uint64_t)>& go_on = {});

}  // namespace pcclab
