#include "results/firmware_figures.hpp"

#include <numeric>

#include "results/figures.hpp"

namespace pcclab {

Json events_handled(const MetricSource& run) {
    const auto& events = run.record.firmware.events;
    return std::accumulate(events.begin(), events.end(), std::uint64_t{0});
}

Json events_by_type(const MetricSource& run) {
    Json by_type = Json::object();
    for (const cores::EventType type : cores::event_types) {
        if (!is_of_uet(type) || run.scenario.fabric.nic.is_uet())
            by_type[std::string{name_of(type)}] = run.record.firmware.events[index_of(type)];
    }
    return by_type;
}

Json core_load(const MetricSource& run) {
    const cores::ClusterSettings& cluster = run.scenario.fabric.nic.cluster;
    const Time span = run.record.ending.time - run.scenario.origin();
    return if_known(!cluster.ideal && span > Time{},
                    to_seconds(run.record.firmware.busiest) / cluster.cores / to_seconds(span));
}

Json firmware_counters(const MetricSource& run) {
    const auto& counted = run.record.firmware.counters;
    Json counters = Json::object();
    for (const auto& choice : run.scenario.firmware) {
        for (const cores::Description& counter : choice->algorithm().counters)
            counters[counter.name] = counted.contains(counter.name) ? counted.at(counter.name) : 0;
    }
    return counters;
}

}  // namespace pcclab
