#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "results/job_files.hpp"
#include "workload/program/benchmark_job.hpp"
#include "workload/program/program_log.hpp"
#include "workload/training/training_job.hpp"

namespace pcclab {
namespace {

using Span = ProgramLog::Span;

std::string_view kind_name(const Span& span) {
    return task_kind_names[static_cast<std::size_t>(span.task->kind)];
}

bool is_pass(const Span& span) {
    return span.task->kind >= TaskKind::forward && span.task->kind <= TaskKind::weight;
}

/// A pass that released gradients on its way was several tasks.
std::vector<Span> whole_passes(const ProgramLog::Watched& watched) {
    std::vector<Span> passes;
    for (const Span& span : watched.tasks) {
        const auto identity = [](const Span& one) {
            return std::tuple{one.stream, one.task->kind, one.task->microbatch, one.task->chunk};
        };
        if (!passes.empty() && passes.back().end == span.start && identity(passes.back()) == identity(span)) {
            passes.back().end = span.end;
        } else {
            passes.push_back(span);
        }
    }
    return passes;
}

/// A rank is a process, and each of its streams a thread.
void add_rank(std::string& text, const ProgramJob& job, const ProgramLog::Watched& watched,
              std::size_t process, Time origin) {
    const Program::Member& member = job.program().members()[watched.member];
    const RankRole& role = job.program().roles()[member.role];
    const auto name = [&](const char* what, std::size_t thread, const std::string& value) {
        text += to_compact_text({{"ph", "M"},
                                 {"name", what},
                                 {"pid", process},
                                 {"tid", thread},
                                 {"args", {{"name", value}}}}) +
                ",\n";
    };
    name("process_name", 0,
         fmt::format("{}: {} (GPU {}){}", job.header().name, role.name, member.host,
                     watched.cut ? ", cut short" : ""));
    for (std::size_t stream = 0; stream < role.streams.size(); ++stream)
        name("thread_name", stream + 1, role.streams[stream].name);

    // Whole nanoseconds, so that a step that ends with its pass stays inside it.
    const auto add = [&](const Span& span, std::string_view label, std::string_view category,
                         const std::string& arguments) {
        const std::int64_t start = to_nanoseconds(span.start - origin);
        const std::int64_t length = to_nanoseconds(span.end - origin) - start;
        text += fmt::format(
            R"({{"ph":"X","pid":{},"tid":{},"ts":{}.{:03},"dur":{}.{:03},"name":"{}","cat":"{}","args":{{{}}}}},)"
            "\n",
            process, span.stream + 1, start / 1000, start % 1000, length / 1000, length % 1000, label,
            category, arguments);
    };
    for (const Span& span : whole_passes(watched)) {
        add(span,
            is_pass(span) ? fmt::format("{} {}", kind_name(span), span.task->microbatch)
                          : std::string{kind_name(span)},
            "pass", fmt::format(R"("chunk":{})", span.task->chunk));
    }
    for (const Span& span : watched.steps) {
        const Collective* collective = span.collective;
        if (collective == nullptr) {
            add(span, "compute", "compute", "");
            continue;
        }
        const bool receives = collective->operation == Operation::send &&
                              collective->group->hosts()[collective->root] != member.host;
        add(span, receives ? "receive" : name_of(collective->operation), name_of(collective->parallelism),
            fmt::format(R"("bytes":{},"ranks":{},"algorithm":"{}")", collective->size.count(),
                        collective->group->size(), name_of(collective->method.algorithm)));
    }
}

}  // namespace

std::string timeline_json(const Scenario& scenario, const RunRecord& record) {
    std::string text;
    std::size_t process = 0;
    for (const auto& job : scenario.jobs) {
        const JobOutcome& outcome = record.jobs[job->header().index];
        if (!outcome.log || dynamic_cast<const BenchmarkJob*>(job.get()) != nullptr) continue;
        for (const ProgramLog::Watched& watched : outcome.log->watched()) {
            add_rank(text, dynamic_cast<const ProgramJob&>(*job), watched, ++process, scenario.origin());
        }
    }
    if (text.empty()) return text;
    text.resize(text.size() - 2);
    return "{\"traceEvents\":[\n" + text + "\n]}\n";
}

Json pipeline_charts(const Scenario& scenario, const RunRecord& record) {
    constexpr std::size_t most_passes = 20'000;
    Json charts = Json::array();
    const Time origin = scenario.origin();
    for (const auto& job : scenario.jobs) {
        const auto* training = dynamic_cast<const TrainingJob*>(job.get());
        const std::shared_ptr<const ProgramLog>& log = record.jobs[job->header().index].log;
        if (training == nullptr || !log) continue;
        Json& chart = charts.emplace_back(
            Json{{"job", job->header().index}, {"cut", false}, {"stages", Json::array()}});
        for (const ProgramLog::Watched& watched : log->watched()) {
            std::vector<Span> spans = whole_passes(watched);
            if (watched.cut || spans.size() > most_passes / log->watched().size()) chart["cut"] = true;
            spans.resize(std::min(spans.size(), most_passes / log->watched().size()));
            Json passes = Json::array();
            for (const Span& span : spans) {
                const auto microseconds = [&](Time time) {
                    return static_cast<double>(to_nanoseconds(time - origin)) / 1000;
                };
                passes.push_back({microseconds(span.start), microseconds(span.end), kind_name(span),
                                  span.task->microbatch, span.task->chunk, span.stream != main_stream});
            }
            const Program& program = training->program();
            chart["stages"].push_back({{"name", program.roles()[program.members()[watched.member].role].name},
                                       {"passes", std::move(passes)}});
        }
    }
    return charts;
}

}  // namespace pcclab
