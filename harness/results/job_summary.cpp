#include "results/job_summary.hpp"

#include "results/figures.hpp"
#include "results/iteration.hpp"
#include "workload/program/benchmark_job.hpp"
#include "workload/training/training_job.hpp"

namespace pcclab {
namespace {

Json latency_figures(const Latencies& latencies) {
    const auto figure = [&](Time time) { return if_known(!latencies.empty(), to_microseconds(time)); };
    return {{"p50", figure(latencies.percentile(0.5))},
            {"p99", figure(latencies.percentile(0.99))},
            {"max", figure(latencies.max())}};
}

Json method_figures(const Collective& collective) {
    return {{"algorithm", name_of(collective.method.algorithm)},
            {"protocol", name_of(collective.method.protocol)},
            {"channels", collective.method.channels}};
}

/// One row of nccl-tests' table.
Json size_figures(const BenchmarkJob& job, std::size_t index, const JobOutcome& outcome) {
    const Benchmark& benchmark = job.benchmark();
    const Collective& collective = job.collective(index);
    const ProgramLog::Kind* kind = outcome.log ? &outcome.log->kind_of(collective) : nullptr;
    const bool finished = kind != nullptr && kind->latencies.count() == benchmark.iterations;
    const double seconds =
        finished ? to_seconds(kind->last_finish - kind->first_start) / benchmark.iterations : 1;
    const double gigabytes = static_cast<double>(collective.size.count()) / 1e9;
    const double factor = bus_factor(benchmark.operation, job.ranks());
    Json json{{"size_bytes", collective.size.count()},
              {"time_s", if_known(finished, seconds)},
              {"algbw_GBps", if_known(finished, gigabytes / seconds)},
              {"busbw_GBps", if_known(finished, gigabytes / seconds * factor)}};
    json.update(method_figures(collective));
    if (benchmark.measured.empty()) return json;
    const double measured = to_seconds(benchmark.measured[index]);
    json["measured_time_s"] = measured;
    json["measured_busbw_GBps"] = if_known(measured > 0, gigabytes / measured * factor);
    json["time_error"] = if_known(finished && measured > 0, seconds / measured - 1);
    return json;
}

/// The job's own figures are those of its last size.
void add_benchmark_figures(Json& json, const BenchmarkJob& job, const JobOutcome& outcome) {
    const Benchmark& benchmark = job.benchmark();
    Json sizes = Json::array();
    for (std::size_t index = 0; index < benchmark.sizes.size(); ++index)
        sizes.push_back(size_figures(job, index, outcome));
    json["operation"] = name_of(benchmark.operation);
    json["ranks"] = job.ranks();
    json["root"] = if_known(has_root(benchmark.operation), benchmark.root);
    json["iterations"] = benchmark.iterations;
    for (const char* key : {"size_bytes", "algbw_GBps", "busbw_GBps", "algorithm", "protocol", "channels"})
        json[key] = sizes.back()[key];
    json["sizes"] = std::move(sizes);
}

void add_iteration_figures(Json& json, const ProgramJob& job, const JobOutcome& outcome) {
    const bool known = outcome.log && outcome.finish != never;
    json["bubble_s"] =
        known ? Json(to_seconds(std::ranges::max(outcome.log->splits(), {}, &ProgramLog::Split::idle).idle))
              : Json{};
    for (const Parallelism wanted : traffic_classes) {
        Latencies latencies;
        for (const ProgramLog::Kind& kind :
             outcome.log ? std::span{outcome.log->kinds()} : std::span<const ProgramLog::Kind>{}) {
            if (class_of(kind.example->parallelism) == wanted) latencies.add(kind.latencies);
        }
        json["latency_us"][std::string{name_of(wanted)}] = latency_figures(latencies);
    }
    const std::optional<IterationSplit> split =
        known ? std::optional{IterationSplit{*outcome.log, outcome.finish - job.header().start}}
              : std::nullopt;
    Json& parts = json["split_s"];
    parts["compute"] = split ? Json(split->compute) : Json{};
    for (const Parallelism kind : traffic_classes)
        parts[std::string{name_of(kind)}] = split ? Json(split->exposed_by_class(kind)) : Json{};
    parts["late"] = split ? Json(split->late) : Json{};
    parts["bubble"] = split ? Json(split->bubble) : Json{};
}

void add_training_figures(Json& json, const TrainingJob& job, const JobOutcome& outcome) {
    const Training& training = job.training();
    const ParallelPlan& plan = training.plan;
    const bool by_formula = training.formula.is_result;
    json["plan"] = {
        {"gpus", plan.gpus},
        {"tp", plan.tp},
        {"pp", plan.pp},
        {"dp", plan.dp()},
        {"ep", plan.ep},
        {"microbatches", training.formula.microbatches},
        {"schedule",
         by_formula ? "formula" : schedule_names[static_cast<std::size_t>(training.pipeline.schedule)]}};
    json["simulated_s"] = json["time_s"];
    json["formula"] = {{"time_s", nullptr}, {"bubble_s", nullptr}, {"pp_s", nullptr}};
    if (!outcome.log || outcome.finish == never) return;
    const SimAiEstimate estimate{training, *outcome.log, job.program().iterations()};
    json["formula"] = {{"time_s", estimate.total()},
                       {"bubble_s", estimate.bubble},
                       {"pp_s", estimate.exposed[static_cast<std::size_t>(Parallelism::pp)]}};
    if (!by_formula) return;
    json["time_s"] = estimate.total();
    json["bubble_s"] = estimate.bubble;
}

}  // namespace

void add_program_figures(Json& json, const ProgramJob& job, const JobOutcome& outcome) {
    if (const auto* benchmark = dynamic_cast<const BenchmarkJob*>(&job)) {
        add_benchmark_figures(json, *benchmark, outcome);
        return;
    }
    add_iteration_figures(json, job, outcome);
    if (const auto* training = dynamic_cast<const TrainingJob*>(&job))
        add_training_figures(json, *training, outcome);
    constexpr std::size_t most_kinds = 16;
    Json& kinds = json["collectives"] =
        outcome.log ? collective_kinds(*outcome.log, job.header().start) : Json::array();
    if (kinds.size() > most_kinds) kinds.erase(kinds.begin() + most_kinds, kinds.end());
}

Json collective_kinds(const ProgramLog& log, Time origin) {
    std::vector<const ProgramLog::Kind*> kinds;
    for (const ProgramLog::Kind& kind : log.kinds()) {
        if (!kind.latencies.empty()) kinds.push_back(&kind);
    }
    std::ranges::stable_sort(kinds, std::greater{}, &ProgramLog::Kind::total);
    Json rows = Json::array();
    for (const ProgramLog::Kind* kind : kinds) {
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
