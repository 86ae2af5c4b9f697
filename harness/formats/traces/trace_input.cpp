#include "formats/traces/trace_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "formats/format_table.hpp"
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

namespace {

/// Returns the folders in a folder, whose files are not read. Throws for a broken link, which may be a rank.
std::vector<std::string> folders_in(const fs::path& name) {
    std::vector<std::string> folders;
    std::error_code not_a_folder;
    for (const fs::directory_entry& entry : fs::directory_iterator{name, not_a_folder}) {
        const std::string own = entry.path().filename();
        if (own.starts_with('.')) continue;
        if (!entry.exists())
            throw InputError({entry.path()}, "this link leads nowhere", "mend it, or remove it");
        if (entry.is_directory()) folders.push_back(printable(own) + '/');
    }
    std::ranges::sort(folders);
    return folders;
}

}  // namespace

TraceInput read_trace_files(const fs::path& name, TraceHints hints, const FileFormat* given) {
    std::vector<fs::path> files;
    std::vector<std::string> others = folders_in(name);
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
    for (const std::string& used : input.side_files) std::erase(others, used);
    if (!others.empty())
        input.trace.remarks.push_back("these files are not part of it: " + join(others, ", "));
    if (!input.refusal) check_ranks_agree(input.trace);
    return input;
}

}  // namespace pcclab
