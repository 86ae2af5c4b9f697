#include "formats/traces/readers.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "support/text.hpp"
#include "workload/trace/matching.hpp"

namespace pcclab {
namespace {

TraceInput read_files(Format format, Files files, TraceHints hints) {
    switch (format) {
    case Format::nccl_log:
        return read_nccl_logs(files);
    case Format::kineto:
        return read_kineto(files);
    case Format::flight_recorder:
        return read_flight_recorder(files);
    case Format::chakra:
        return read_chakra(files);
    default:
        break;
    }
    if (files.size() > 1)
        throw InputError({files[1]}, "one such file is a whole job, and this is a second",
                         "name one of them");
    return format == Format::aicb_csv ? read_aicb_csv(files[0], hints) : read_pcclab_trace(files[0]);
}

}  // namespace

void TraceInput::remark(std::size_t count, std::string_view noun, std::string_view what) {
    if (count != 0) trace.remarks.push_back(fmt::format("{} {}", counted(count, noun), what));
}

InputError pickle_refusal(const fs::path& path) {
    return {{path},
            "this is a Python pickle, which pcclab never loads because one can run any code",
            "dump the flight recorder as JSON, with torch._C._distributed_c10d._dump_nccl_trace_json()"};
}

bool is_trace(Format format) {
    return format >= Format::aicb_csv && format <= Format::pcclab_trace;
}

std::vector<fs::path> files_named(const fs::path& name) {
    std::error_code ignored;
    std::vector<fs::path> files;
    if (fs::is_directory(name, ignored)) {
        files.assign(fs::directory_iterator{name}, {});
        std::erase_if(files, [](const fs::path& file) { return file.filename().string().starts_with('.'); });
    } else if (fs::exists(name, ignored)) {
        return {name};
    } else {
        std::string pattern = name.string();
        if (const std::size_t at = pattern.find("{rank}"); at != std::string::npos)
            pattern.replace(at, 6, "[0-9]*");
        glob_t found{};
        const std::unique_ptr<glob_t, decltype(&globfree)> guard{&found, globfree};
        if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
            files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    std::erase_if(files, [&](const fs::path& file) { return !fs::is_regular_file(file, ignored); });
    std::ranges::sort(
        files, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
    return files;
}

TraceInput read_capture(const fs::path& name, TraceHints hints) {
    std::vector<fs::path> files;
    std::vector<std::string> others;
    Format format = Format::unknown;
    for (const fs::path& file : files_named(name)) {
        const Format own = detect_format(file);
        if (own == Format::pickle) throw pickle_refusal(file);
        if (is_trace(own) && !files.empty() && own != format) {
            throw InputError({file}, "this is in another format than " + in_quotes(files[0].string()),
                             "name one capture's files, with a pattern such as 'trace_*.json'");
        }
        if (is_trace(own)) {
            format = own;
            files.push_back(file);
        } else {
            others.push_back(printable(file.filename().string()));
        }
    }
    if (files.empty()) {
        throw InputError({name},
                         others.empty() ? "there is no such file" : "this is no trace that pcclab reads",
                         "give NCCL logs, nccl-tests output, PyTorch profiles, flight-recorder JSON, Chakra "
                         "traces, or AICB's CSV");
    }
    TraceInput capture = read_files(format, files, hints);
    capture.format = format;
    if (!others.empty())
        capture.trace.remarks.push_back("these files are not part of it: " + join(others, ", "));
    if (!capture.refusal) check_ranks_agree(capture.trace);
    return capture;
}

}  // namespace pcclab
