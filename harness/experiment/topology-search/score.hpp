// The first stage of a topology search: the figures of a design that take a fraction of a second to work out.
#pragma once

#include <array>
#include <functional>

#include "analysis/bill.hpp"
#include "experiment/topology-search/traffic_model.hpp"
#include "results/json.hpp"

namespace pcclab {

/// The keys of a score that a search minimises.
inline constexpr std::array<const char*, 8> design_objectives{"cost_usd", "apl",  "fault",   "allgather_s",
                                                              "dp_s",     "pp_s", "mixed_s", "ep_s"};

/// Returns the geometric mean of those of the DP, PP, mixed and EP times that the score has.
double traffic_time_of(const Json& score);

class DesignScorer {
public:
    explicit DesignScorer(fabric::PriceList prices) : prices_(std::move(prices)) {}

    /// A time is null if some of its GPUs have no path. Throws InputError if the routes would not fit in
    /// memory.
    Json score(const fabric::Wiring& wiring, const std::string& name);

private:
    fabric::PriceList prices_;
    std::optional<TrafficModel> traffic_;
};

/// Loads and scores each of `files`, with the KEY=VALUE `settings` over it. The result has `scores[]`, and
/// the CPU time under `host`. `note` is given each remark on a file. Throws InputError.
Json score_topology_files(const std::vector<std::string>& files, const std::vector<std::string>& settings,
                          const fabric::PriceList& prices,
                          const std::function<void(const std::string&)>& note);

}  // namespace pcclab
