#include "results/job_files.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "formats/text/csv.hpp"
#include "scenario/jobs/program_job.hpp"

namespace pcclab {
namespace {

std::string collectives_csv_lines(const Job& job, const ProgramLog& log) {
    std::string text;
    for (const Json& row : collective_rows(log, job.header().start)) {
        text += csv_text(job.header().name);
        const Json cells = row.flatten();
        for (const Json& value : cells) {
            text += ',' + (value.is_string()
                               ? value.get<std::string>()
                               : (value.is_number_float() ? fmt::format("{:.3f}", value.get<double>())
                                                          : value.dump()));
        }
        text += '\n';
    }
    return text;
}

/// Appends a process in Chrome's trace event format, which Perfetto opens. Each line ends in a comma.
void append_trace_events(std::string& text, const TimelineProcess& process, std::size_t id, Time origin) {
    const auto name = [&](const char* what, std::size_t thread, const std::string& value) {
        text +=
            to_compact_text(
                {{"ph", "M"}, {"name", what}, {"pid", id}, {"tid", thread}, {"args", {{"name", value}}}}) +
            ",\n";
    };
    name("process_name", 0, process.name);
    for (std::size_t thread = 0; thread < process.threads.size(); ++thread)
        name("thread_name", thread + 1, process.threads[thread]);

    for (const TimelineProcess::Event& event : process.events) {
        // Times are whole nanoseconds, so that a step that ends with its pass stays inside it.
        const std::int64_t start = to_nanoseconds(event.start - origin);
        const std::int64_t length = to_nanoseconds(event.end - origin) - start;
        text += fmt::format(
            R"({{"ph":"X","pid":{},"tid":{},"ts":{}.{:03},"dur":{}.{:03},"name":"{}","cat":"{}","args":{{{}}}}},)"
            "\n",
            id, event.thread + 1, start / 1000, start % 1000, length / 1000, length % 1000, event.label,
            event.category, event.arguments);
    }
}

std::string name_with_index(const fs::path& name, std::uint32_t index) {
    return fmt::format("{}-{}{}", name.stem().string(), index, name.extension().string());
}

}  // namespace

std::map<std::string, std::string> job_files(const Scenario& scenario, const RunRecord& record) {
    std::map<std::string, std::string> files;
    std::string collectives;
    std::string events;
    std::size_t processes = 0;
    const Time origin = scenario.origin();
    for (const auto& job : scenario.jobs) {
        const JobOutcome& outcome = record.jobs[job->header().index];
        for (auto& [name, text] : job->files(outcome))
            files[files.contains(name) ? name_with_index(name, job->header().index) : name] = std::move(text);
        if (outcome.log) collectives += collectives_csv_lines(*job, *outcome.log);
        job->timeline(outcome, [&](const TimelineProcess& process) {
            append_trace_events(events, process, ++processes, origin);
        });
    }
    if (!collectives.empty()) {
        files["collectives.csv"] =
            "job,class,operation,size_bytes,ranks,algorithm,protocol,channels,count,p50_us,p99_us,max_us,"
            "slowest_start_us,slowest_src,slowest_dst\n" +
            collectives;
    }
    if (!events.empty()) {
        events.resize(events.rfind(','));
        files["timeline.json"] = "{\"traceEvents\":[\n" + events + "\n]}\n";
    }
    return files;
}

void add_job_charts(Json& series, const Scenario& scenario, const RunRecord& record) {
    series["pipelines"] = Json::array();
    for (const auto& job : scenario.jobs)
        job->add_chart(series, record.jobs[job->header().index], scenario.origin());
}

}  // namespace pcclab
