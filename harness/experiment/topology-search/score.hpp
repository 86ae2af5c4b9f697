// The first stage of a topology search: what can be said of a design in a fraction of a second.
#pragma once

#include <array>

#include "analysis/bill.hpp"
#include "experiment/topology-search/traffic_model.hpp"
#include "results/json.hpp"

namespace pcclab {

/// The keys of a score that a search minimises.
inline constexpr std::array<const char*, 8> design_objectives{"cost_usd", "apl",  "fault",   "allgather_s",
                                                              "dp_s",     "pp_s", "mixed_s", "ep_s"};

/// The geometric mean of a score's times for DP, PP, mixed and EP traffic, of those that it has.
double traffic_time_of(const Json& score);

class DesignScorer {
public:
    explicit DesignScorer(fabric::PriceList prices) : prices_(std::move(prices)) {}

    /// For two GPUs or more. A time is null where some have no path. Throws InputError if the routes would
    /// not fit.
    Json score(const fabric::Wiring& wiring, const std::string& name);

private:
    fabric::PriceList prices_;
    std::optional<TrafficModel> traffic_;
};

}  // namespace pcclab
