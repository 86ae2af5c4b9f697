#include "formats/traces/trace_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "formats/format_table.hpp"
#include "formats/operation_counts.hpp"
#include "support/text.hpp"
#include "workload/trace/matching.hpp"

namespace pcclab {

void TraceInput::remark(std::size_t count, std::string_view noun, std::string_view what) {
    if (count != 0) trace.remarks.push_back(fmt::format("{} {}", counted(count, noun), what));
}

const fs::path& only_file(FileList files) {
    assert(!files.empty() && "a reader gets at least one file");
    if (files.size() == 1) return files[0];
    throw InputError({files[1]}, "in this format one file holds a whole job, and this is a second file",
                     "name one of them");
}

TraceInput read_trace_files(const fs::path& name, TraceHints hints, const FileFormat* given) {
    std::vector<fs::path> files;
    std::vector<std::string> others;
    const FileFormat* format = nullptr;
    const std::vector<fs::path> named = files_named(name);
    // A format that is given holds for every file, unless recognition tells its files from others among them.
    const bool takes_all =
        given != nullptr && (named.size() == 1 || std::ranges::none_of(named, [&](const fs::path& file) {
                                 return detect_format(file) == *given;
                             }));
    for (const fs::path& file : named) {
        const FileFormat& own = takes_all ? *given : detect_format(file);
        if (own.read_trace == nullptr || (given != nullptr && own != *given)) {
            others.push_back(printable(file.filename().string()));
            continue;
        }
        if (format != nullptr && own != *format) {
            throw InputError({file}, "this is in another format than " + in_quotes(files[0].string()),
                             "name one capture's files, with a pattern such as 'trace_*.json'");
        }
        format = &own;
        files.push_back(file);
    }
    if (format == nullptr) {
        const auto suits_trace_job = [](const FileFormat& row) {
            return row.is_workload() && row.job_kind == "trace";
        };
        throw InputError({name},
                         others.empty() ? "there is no such file" : "this is not a trace that pcclab reads",
                         "give " + format_titles(suits_trace_job));
    }
    TraceInput input = format->read_trace(files, hints);
    input.format = format;
    if (!others.empty())
        input.trace.remarks.push_back("these files are not part of it: " + join(others, ", "));
    if (!input.refusal) check_ranks_agree(input.trace);
    return input;
}

FileDescription describe_trace(const TraceInput& input) {
    assert(input.format != nullptr && "the trace must come from read_trace_files()");
    OperationCounts counts;
    double bytes = 0;
    double compute_s = 0;
    for (const TraceScript& script : input.trace.scripts) {
        double own_s = 0;
        for (const TraceEvent& event : script.events) {
            if (event.kind == TraceEvent::Kind::compute) own_s += to_seconds(event.duration);
            if (is_computation(event.kind) || event.kind == TraceEvent::Kind::receive) continue;
            ++counts[event.operation];
            bytes += static_cast<double>(event.size.count());
        }
        compute_s = std::max(compute_s, own_s);
    }
    FileDescription json{{"format", input.format->name},
                         {"ranks", null_if_unset(input.world_size > 1 ? input.world_size : 0)},
                         {"programs", input.trace.scripts.size()},
                         {"operations", describe_counts(counts)},
                         {"bytes", bytes},
                         {"compute_s", compute_s},
                         {"replayable", !input.refusal},
                         {"warnings", input.trace.remarks}};
    if (input.refusal) json["cannot_run"] = input.refusal->what();
    return json;
}

}  // namespace pcclab
