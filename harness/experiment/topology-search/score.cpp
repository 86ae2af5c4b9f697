#include "experiment/topology-search/score.hpp"

#include <fmt/core.h>

#include <numeric>

#include "analysis/cuts.hpp"
#include "analysis/distances.hpp"
#include "analysis/node_colours.hpp"
#include "experiment/runner/experiment_run.hpp"
#include "results/figures.hpp"
#include "scenario/topology/loaded_topology.hpp"
#include "system/process.hpp"

namespace pcclab {

double traffic_time_of(const Json& score) {
    double logs = 0;
    double count = 0;
    for (const char* key : {"dp_s", "pp_s", "mixed_s", "ep_s"}) {
        const double seconds = number_at(score, key).value_or(0);
        logs += seconds > 0 ? std::log(seconds) : 0;
        count += seconds > 0 ? 1 : 0;
    }
    return std::exp(logs / count);
}

Json DesignScorer::score(const fabric::Wiring& wiring, const std::string& name) {
    using namespace fabric;
    constexpr double failure_effort = 1e7;
    // A pair of GPUs that a failure leaves without a path counts as this many links apart.
    constexpr double cut_off_links = 100;

    const Topology& topology = wiring.topology();
    const Wiring running{ready_to_run(topology)};
    check_route_size(running, {name});
    if (!traffic_ || !traffic_->fits(topology)) traffic_.emplace(topology);
    const TrafficTimes times = traffic_->time_on(Routes{running});
    const Distances whole = measure_distances(wiring);
    const Distances failed =
        topology.switches == 0 ? whole : measure_failures(wiring, failure_effort).distances;
    const std::vector<std::uint64_t> colours = colour_nodes(wiring);
    const auto finite = [](double value) { return if_known(std::isfinite(value), value); };
    return {{"switches", topology.switches},
            {"links", topology.links.size()},
            {"hosts_relay", topology.hosts_relay},
            {"likeness",
             fmt::format("{:016x}", std::accumulate(colours.begin(), colours.end(), std::uint64_t{0}))},
            {"cost_usd", bill_of(wiring, prices_).cost_usd()},
            {"apl", finite(whole.mean)},
            {"fault",
             std::isnan(failed.mean) ? cut_off_links : std::lerp(failed.mean, cut_off_links, failed.cut_off)},
            {"allgather_s",
             (1_GB).bits() / 1e9 / allgather_cut({wiring, CapacityGraph::Parts::with_nvlink}).gbps},
            {"dp_s", finite(times.dp_s)},
            {"pp_s", finite(times.pp_s)},
            {"mixed_s", finite(times.mixed_s)},
            {"ep_s", finite(times.ep_s)}};
}

Json score_topology_files(const std::vector<std::string>& files, const std::vector<std::string>& settings,
                          const fabric::PriceList& prices,
                          const std::function<void(const std::string&)>& note) {
    DesignScorer scorer{prices};
    Json json{{"format", experiment_format}, {"scores", Json::array()}};
    for (const std::string& file : files) {
        const LoadedTopology loaded = load_topology(file, settings);
        for (const std::string& text : loaded.notes) note(text);
        require_two_gpus(loaded.topology(), {file});
        json["scores"].emplace_back(Json{{"name", loaded.name}}).update(scorer.score(*loaded.wiring, file));
    }
    json["host"] = {{"cpu_s", own_usage().cpu_s}};
    return json;
}

}  // namespace pcclab
