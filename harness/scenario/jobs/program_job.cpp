#include "scenario/jobs/program_job.hpp"

#include <algorithm>

#include "document/if_known.hpp"
#include "scenario/jobs/iteration.hpp"
#include "scenario/jobs/timeline.hpp"
#include "workload/collective/phases.hpp"
#include "workload/program/rank_agent.hpp"

namespace pcclab {
namespace {

Json latency_figures(const LatencyHistogram& latencies) {
    const auto figure = [&](Time time) { return if_known(!latencies.empty(), to_microseconds(time)); };
    return {{"p50", figure(latencies.percentile(0.5))},
            {"p99", figure(latencies.percentile(0.99))},
            {"max", figure(latencies.max())}};
}

}  // namespace

AgentFactory ProgramJob::begin() const {
    return begin_ranks(program_, header(), std::make_shared<ProgramLog>(program_));
}

bool ProgramJob::demand(const DemandSink& sink) const {
    for (const Collective& collective : program_.collectives()) {
        for (const CollectivePhase& phase : phases_of(collective)) {
            for (const auto& [connection, size] : phase.transfers) {
                sink(connection, size * std::min(program_.times_run(collective),
                                                 (Flow::endless.count() - 1) / size.count()));
            }
        }
    }
    return true;
}

void ProgramJob::add_figures(Json& summary, const JobOutcome& outcome) const {
    add_iteration_figures(summary, outcome);
    add_collective_figures(summary, outcome);
}

void ProgramJob::timeline(const JobOutcome& outcome, const TimelineSink& sink) const {
    if (!outcome.log) return;
    for (const ProgramLog::Watched& watched : outcome.log->watched()) sink(timeline_of(*this, watched));
}

void ProgramJob::add_iteration_figures(Json& summary, const JobOutcome& outcome) const {
    const bool known = outcome.log && outcome.finish != never;
    summary["bubble_s"] =
        known ? Json(to_seconds(std::ranges::max(outcome.log->splits(), {}, &ProgramLog::Split::idle).idle))
              : Json{};
    for (const Parallelism kind : traffic_classes) {
        summary["latency_us"][std::string{name_of(kind)}] =
            latency_figures(outcome.log ? outcome.log->latencies_of(kind) : LatencyHistogram{});
    }
    const std::optional<IterationSplit> split =
        known ? std::optional{IterationSplit{*outcome.log, outcome.finish - header().start}} : std::nullopt;
    Json& parts = summary["split_s"];
    parts["compute"] = split ? Json(split->compute) : Json{};
    for (const Parallelism kind : traffic_classes)
        parts[std::string{name_of(kind)}] = split ? Json(split->exposed_by_class(kind)) : Json{};
    parts["late"] = split ? Json(split->late) : Json{};
    parts["bubble"] = split ? Json(split->bubble) : Json{};
}

void ProgramJob::add_collective_figures(Json& summary, const JobOutcome& outcome) const {
    constexpr std::size_t most_rows = 16;
    Json& rows = summary["collectives"] =
        outcome.log ? collective_rows(*outcome.log, header().start) : Json::array();
    if (rows.size() > most_rows) rows.erase(rows.begin() + most_rows, rows.end());
}

Json method_figures(const Collective& collective) {
    return {{"algorithm", name_of(collective.method.algorithm)},
            {"protocol", name_of(collective.method.protocol)},
            {"channels", collective.method.channels}};
}

Json collective_rows(const ProgramLog& log, Time origin) {
    std::vector<const ProgramLog::CollectiveStats*> kinds;
    for (const ProgramLog::CollectiveStats& kind : log.stats()) {
        if (!kind.latencies.empty()) kinds.push_back(&kind);
    }
    std::ranges::stable_sort(kinds, std::greater{}, &ProgramLog::CollectiveStats::total);
    Json rows = Json::array();
    for (const ProgramLog::CollectiveStats* kind : kinds) {
        const Collective& collective = *kind->example;
        Json& row = rows.emplace_back(Json{{"class", name_of(collective.parallelism)},
                                           {"operation", name_of(collective.operation)},
                                           {"size_bytes", collective.size.count()},
                                           {"ranks", collective.group->size()}});
        row.update(method_figures(collective));
        row["count"] = kind->latencies.count();
        row["latency_us"] = latency_figures(kind->latencies);
        row["slowest"] = {{"start_us", to_microseconds(kind->slowest_start - origin)},
                          {"src", kind->slowest_transfer.from},
                          {"dst", kind->slowest_transfer.to}};
    }
    return rows;
}

}  // namespace pcclab
