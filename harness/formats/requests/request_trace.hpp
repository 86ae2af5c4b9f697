// Traces of inference requests: Azure's, BurstGPT's and Vidur's tables, and Mooncake's JSON lines.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "system/files.hpp"
#include "workload/inference/request.hpp"

namespace pcclab {

struct RequestTrace {
    struct Row {
        /// A trace may span months, which is more than a Time holds. Its first request is at 0.
        double seconds = 0;
        Request request;
        std::uint32_t line = 0;
    };

    /// Adds a row, or counts it as failed if it has no prompt or no answer. Throws InputError past the limit.
    void add(const Row& row, const Origin& origin);
    /// Where a coarse clock gives many requests the same time, spreads them evenly over its tick. Returns the
    /// tick in seconds, or nothing if the clock is fine enough.
    std::optional<double> spread_over_ticks();

    /// The rows are in the order of their times.
    std::vector<Row> rows;
    std::vector<std::uint64_t> pieces;
    bool has_times = false;
    std::uint64_t failed = 0;
    /// These say what was left out or changed.
    std::vector<std::string> remarks;
};

/// Throws InputError.
RequestTrace read_request_trace(const fs::path& path);

}  // namespace pcclab
