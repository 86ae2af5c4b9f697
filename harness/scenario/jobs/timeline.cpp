#include "scenario/jobs/timeline.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace pcclab {
namespace {

using Span = ProgramLog::Span;

std::string_view task_name(const Span& span) {
    return name_in(task_kind_names, span.task->kind);
}

bool is_pass(const Span& span) {
    using enum TaskKind;
    const TaskKind kind = span.task->kind;
    return kind == forward || kind == backward || kind == input || kind == weight;
}

/// A pass that launched gradient collectives on its way ran as several tasks, which this joins again.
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

}  // namespace

TimelineProcess timeline_of(const ProgramJob& job, const ProgramLog::Watched& watched) {
    const Program::Member& member = job.program().members()[watched.member];
    const RankRole& role = job.program().roles()[member.role];
    TimelineProcess process{fmt::format("{}: {} (GPU {}){}", job.header().name, role.name, member.host,
                                        watched.cut ? ", cut short" : "")};
    for (const RankRole::Stream& stream : role.streams) process.threads.push_back(stream.name);

    const auto add = [&](const Span& span, std::string_view label, std::string_view category,
                         std::string arguments) {
        process.events.push_back(
            {span.stream, span.start, span.end, std::string{label}, category, std::move(arguments)});
    };
    for (const Span& span : whole_passes(watched)) {
        add(span,
            is_pass(span) ? fmt::format("{} {}", task_name(span), span.task->microbatch)
                          : std::string{task_name(span)},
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
    return process;
}

Json pipeline_chart(const ProgramJob& job, const ProgramLog& log, Time origin) {
    constexpr std::size_t most_passes = 20'000;
    const std::size_t most_of_a_stage = most_passes / log.watched().size();
    const auto microseconds = [&](Time time) {
        return static_cast<double>(to_nanoseconds(time - origin)) / 1000;
    };
    const Program& program = job.program();
    Json chart{{"job", job.header().index}, {"cut", false}, {"stages", Json::array()}};
    for (const ProgramLog::Watched& watched : log.watched()) {
        std::vector<Span> spans = whole_passes(watched);
        if (watched.cut || spans.size() > most_of_a_stage) chart["cut"] = true;
        spans.resize(std::min(spans.size(), most_of_a_stage));
        Json passes = Json::array();
        for (const Span& span : spans) {
            passes.push_back({microseconds(span.start), microseconds(span.end), task_name(span),
                              span.task->microbatch, span.task->chunk, span.stream != main_stream});
        }
        chart["stages"].push_back({{"name", program.roles()[program.members()[watched.member].role].name},
                                   {"passes", std::move(passes)}});
    }
    return chart;
}

}  // namespace pcclab
