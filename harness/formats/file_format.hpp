// What pcclab knows about one format of file. Each format's own source file defines its FileFormat, and
// format_table.cpp lists them all.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "system/files.hpp"
#include "workload/training/workload.hpp"

namespace pcclab {

struct TraceHints;
struct TraceInput;

using FileList = std::span<const fs::path>;
/// What `pcclab inspect` says about a file, as a JSON object.
using FileDescription = nlohmann::ordered_json;

/// How strongly a part of a file points to a format.
enum class FormatMatch : std::uint8_t {
    none,
    /// The format is chosen if nothing else matches.
    weak,
    /// The format is chosen unless a later line is certain.
    strong,
    /// The format is chosen unless an earlier line matched, since a program's log may print any word.
    certain_if_first,
    certain,
};

constexpr FormatMatch certain_if(bool matches) {
    return matches ? FormatMatch::certain : FormatMatch::none;
}

/// The start of a file, read once for all of the formats. What does not apply to the file is empty.
struct FileStart {
    /// Whether `json` has any of these keys.
    bool has_json_key(std::initializer_list<std::string_view> keys) const;
    /// Matches a table of numbers whose first row has that many columns, as most of HPCC's files are. The
    /// match is weak if anything comes before the row, since the rows of a log may be numbers too.
    FormatMatch match_number_row(std::size_t columns) const;

    fs::path path;
    bool is_folder = false;
    /// The first 64 KiB, unzipped.
    std::string bytes;
    /// The first block of text, if the file starts a JSON object or an array of them.
    std::string json;
    /// The words of the first line that is neither blank nor a comment, for any other text.
    std::vector<std::string> words;
    std::uint32_t line_number = 0;
    /// That line in upper case, without spaces and quotes.
    std::string heading;
};

/// One line of a text file whose start did not settle its format.
struct FileLine {
    std::string_view upper_case_text;
    /// The words before any "#", as they are written.
    std::span<const std::string_view> words;
};

/// The hardware that a workload file was made for. What the file does not say is 0 or empty.
struct WorkloadSize {
    std::uint32_t gpus = 0;
    std::uint32_t gpus_per_server = 0;
    std::string gpu_name;
    /// A training job's parallelism, which the job's own keys may change.
    std::optional<ParallelPlan> plan;
};

/// A row of the table of formats. A format leaves null the functions that it does not need.
struct FileFormat {
    bool operator==(const FileFormat& other) const { return name == other.name; }
    /// Whether `pcclab run --workload` can run such a file.
    bool is_workload() const { return read_trace != nullptr || read_size != nullptr; }

    /// The name that `pcclab inspect` prints.
    std::string_view name;
    /// What messages call such a file, as in "an NCCL log". It is empty if they should not offer the format.
    std::string_view title;

    FormatMatch (*match_start)(const FileStart&) = nullptr;
    /// This is for a format that may show itself only far into a file, as a log does.
    FormatMatch (*match_line)(const FileLine&) = nullptr;

    /// Reads the files of one job. This is all that a trace format needs in order to be described, to be run
    /// as a workload and to be named by a trace job. It gets at least one file, and throws InputError.
    TraceInput (*read_trace)(FileList, TraceHints) = nullptr;
    /// Reads and describes a file that is not a trace, and throws InputError. It is null for the formats that
    /// only a later folder can read, such as scenarios, and inspect/ describes those.
    FileDescription (*describe)(const fs::path&) = nullptr;

    /// Reads the size of a workload that is not a trace, so that a fabric can be made for it.
    WorkloadSize (*read_size)(const fs::path&) = nullptr;
    /// The kind of job that `--workload` makes of such a file, and that job's key for the file.
    std::string_view job_kind = "trace";
    std::string_view job_key = "file";
};

/// Returns the value for a description, or null if it is 0 or empty.
template <class T, class Json = FileDescription>
Json null_if_unset(const T& value) {
    return value == T{} ? Json(nullptr) : Json(value);
}

}  // namespace pcclab
