// Reads logs and profiles as traces, whichever of the table's formats they are in.
#pragma once

#include "formats/file_format.hpp"
#include "workload/trace/trace.hpp"

namespace pcclab {

/// Sizes that the user gives, for files that leave them out. A size that was not given is 0.
struct TraceHints {
    std::uint32_t gpus = 0;
    std::uint32_t ep = 0;
};

/// What a reader understood of one job's files.
struct TraceInput {
    /// Records why the trace cannot be replayed, unless there is a reason already.
    void refuse(const Origin& origin, std::string_view problem, std::string_view cure) {
        if (!refusal) refusal.emplace(origin, problem, cure);
    }
    /// Adds a remark such as "3 operations `what`", unless the count is 0.
    void remark(std::size_t count, std::string_view noun, std::string_view what);

    /// read_trace_files() sets the format, so a reader need not.
    const FileFormat* format = nullptr;
    Trace trace;
    /// How many ranks the job had, or 0 if that is unknown. The files may hold fewer.
    std::uint32_t world_size = 0;
    /// Why the trace cannot be replayed, and how to capture one that can. The trace then has only its
    /// scripts.
    std::optional<InputError> refusal;
    /// The only reason for the refusal is that the number of GPUs is unknown.
    bool needs_gpus = false;
};

/// Reads a file, a folder, an archive or a pattern of files, and checks the ranks against each other. A
/// format that is `given` overrides recognition. Throws InputError.
TraceInput read_trace_files(const fs::path& name, TraceHints hints = {}, const FileFormat* given = nullptr);

/// Describes a trace of any format. The description starts with the format's name.
FileDescription describe_trace(const TraceInput& input);

/// For a format in which one file holds the whole job: returns the file, or throws InputError if there are
/// more.
const fs::path& only_file(FileList files);

/// Whether events of this kind take time on a GPU or a CPU, and move no data.
constexpr bool is_computation(TraceEvent::Kind kind) {
    return kind == TraceEvent::Kind::compute || kind == TraceEvent::Kind::cpu;
}

}  // namespace pcclab
