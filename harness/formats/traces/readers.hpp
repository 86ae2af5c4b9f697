// Logs and profiles as traces. Each reader throws InputError for a file that it cannot understand.
#pragma once

#include <span>

#include "formats/detect.hpp"
#include "workload/trace/trace.hpp"

namespace pcclab {

/// What a file may leave to the user. 0 is not given.
struct TraceHints {
    std::uint32_t gpus = 0;
    std::uint32_t ep = 0;
};

/// What was understood of some files.
struct TraceInput {
    /// Keeps the first reason.
    void refuse(const Origin& origin, std::string_view problem, std::string_view cure) {
        if (!refusal) refusal.emplace(origin, problem, cure);
    }
    /// Says so if a count is not 0: "3 `what`".
    void remark(std::size_t count, std::string_view noun, std::string_view what);

    Format format = Format::unknown;
    Trace trace;
    /// How many ranks the job had, if that is known; the files may hold fewer.
    std::uint32_t world = 0;
    /// Why it cannot be replayed, and how to capture one that can. The trace then has only its scripts.
    std::optional<InputError> refusal;
    /// The job's size is all that is missing.
    bool needs_gpus = false;
};

using Files = std::span<const fs::path>;

TraceInput read_aicb_csv(const fs::path& path, TraceHints hints);
TraceInput read_nccl_logs(Files files);
TraceInput read_kineto(Files files);
TraceInput read_flight_recorder(Files files);
TraceInput read_chakra(Files files);
bool starts_like_chakra(const fs::path& path);
/// Our own format, in which a result keeps what it replayed.
TraceInput read_pcclab_trace(const fs::path& path);
std::string pcclab_trace_text(const Trace& trace);

InputError pickle_refusal(const fs::path& path);
bool is_trace(Format format);
/// A file, the files of a folder, or those that match a pattern with *, ? or {rank}, in the order of the
/// numbers in their names. Empty if there are none.
std::vector<fs::path> files_named(const fs::path& name);
/// Any of the formats, by content. The ranks are checked against each other.
TraceInput read_capture(const fs::path& name, TraceHints hints = {});

}  // namespace pcclab
