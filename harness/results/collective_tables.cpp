// The printed tables of collectives: nccl-tests' table of sizes, and the latencies of training jobs and
// traces.
#include <fmt/core.h>

#include <algorithm>

#include "results/cells.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {
namespace {

using namespace cells;

std::string plain_microseconds(double seconds) {
    return fmt::format("{:.1f}", seconds * 1e6);
}

std::string signed_percent(double share) {
    return fmt::format("{:+.1f}%", 100 * share);
}

/// A replayed row has the leading columns that nccl-tests printed. For any other row they are those that it
/// would print: it counts 4-byte floats, and for some collectives one rank's share of them.
std::vector<std::string> size_row(const std::string& label, const Json& job, const Json& size, bool is_only) {
    const auto own_text = [&](const char* key, const std::string& fallback) {
        return size.contains(key) ? printable(text_at(size, key)) : fallback;
    };
    const std::string name =
        own_text("operation", text_at(job, job.contains("operation") ? "operation" : "kind"));
    const OperationRow* operation = row_named(operation_names, name);
    const double shares =
        operation == nullptr || operation->shared_out ? number_at(job, "ranks").value_or(1) : 1;
    const double bytes = number_at(size, "size_bytes").value_or(0);
    const double iterations = number_at(job, "iterations").value_or(1);
    const auto each = [&](const char* key) {
        const std::optional<double> total = number_at(job, key);
        return total && is_only ? plain_microseconds(*total / iterations) : "-";
    };
    const bool has_tests = list_at(job, "tests").size() > 1;
    const bool has_groups = number_at(size, "groups").value_or(1) > 1;
    const bool shows_ranks =
        has_groups || (size.contains("ranks") && number_at(size, "ranks") != number_at(job, "ranks"));
    return {text_at(job, "name"),
            label,
            has_tests ? fmt::format("{} {}", cell(size, "test", count), name) : "-",
            shows_ranks ? (has_groups ? cell(size, "groups", count) + " x " : "") + cell(size, "ranks", count)
                        : "-",
            fmt::format("{:.0f}", bytes),
            fmt::format("{:.0f}", number_at(size, "count").value_or(std::floor(bytes / 4 / shares))),
            own_text("type", "float"),
            own_text("redop", name.find("reduce") != std::string::npos ? "sum" : "none"),
            fmt::format("{:.0f}", number_at(size.contains("root") ? size : job, "root").value_or(-1)),
            is_only ? each("time_s") : cell(size, "time_s", plain_microseconds),
            cell(size, "algbw_GBps", two_places),
            cell(size, "busbw_GBps", two_places),
            each("bound_s"),
            size.contains("algorithm") ? fmt::format("{}/{}/{}", text_at(size, "algorithm"),
                                                     text_at(size, "protocol"), cell(size, "channels", count))
                                       : "-",
            cell(size, "measured_time_s", plain_microseconds),
            cell(size, "measured_busbw_GBps", two_places),
            cell(size, "time_error", signed_percent),
            cell(size, "measured_in_place_time_s", plain_microseconds)};
}

/// Calls `visit(run, job)` for the first job of each run, then for the second of each, and so on.
template <class Visit>
void visit_jobs(std::span<const StoredRun> runs, Visit visit) {
    std::size_t most_jobs = 0;
    for (const StoredRun& run : runs) most_jobs = std::max(most_jobs, list_at(run.summary, "jobs").size());
    for (std::size_t index = 0; index < most_jobs; ++index) {
        for (const StoredRun& run : runs) {
            if (const Json* job = find_path(run.summary, fmt::format("jobs.{}", index))) visit(run, *job);
        }
    }
}

/// Drops the columns that have only "-". A table with nothing but its heading becomes empty.
Table without_blank_columns(Table table) {
    for (std::size_t column = table.rows[0].size(); column-- > 0;) {
        if (std::any_of(table.rows.begin() + 1, table.rows.end(),
                        [&](const auto& row) { return row[column] != "-"; }))
            continue;
        for (std::vector<std::string>& row : table.rows)
            row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
    }
    return table.rows.size() == 1 ? Table{} : table;
}

}  // namespace

Table collectives_table(std::span<const StoredRun> runs) {
    Table table{{{"collective", "firmware", "test", "ranks", "size (B)", "count", "type", "redop", "root",
                  "time (us)", "algbw (GB/s)", "busbw (GB/s)", "bound (us)", "method", "measured (us)",
                  "its busbw", "time error", "in place (us)"}}};
    visit_jobs(runs, [&](const StoredRun& run, const Json& job) {
        const Json& sizes = list_at(job, "sizes");
        for (const Json& size : sizes)
            table.rows.push_back(size_row(run.label, job, size, sizes.size() == 1 && !job.contains("tests")));
        if (sizes.empty() && number_at(job, "size_bytes"))
            table.rows.push_back(size_row(run.label, job, job, true));
    });
    return without_blank_columns(std::move(table));
}

Table latencies_table(std::span<const StoredRun> runs) {
    constexpr std::size_t most_kinds = 8;
    Table table{{{"job", "firmware", "class", "collective", "size", "ranks", "count", "p50", "p99", "max",
                  "slowest flow"}}};
    visit_jobs(runs, [&](const StoredRun& run, const Json& job) {
        const Json& kinds = list_at(job, "collectives");
        for (std::size_t i = 0; i < std::min(kinds.size(), most_kinds); ++i) {
            const Json& kind = kinds[i];
            table.rows.push_back(
                {text_at(job, "name"), run.label, upper_case(text_at(kind, "class")),
                 text_at(kind, "operation"), cell(kind, "size_bytes", bytes), cell(kind, "ranks", count),
                 cell(kind, "count", count), cell(kind, "latency_us.p50", microseconds),
                 cell(kind, "latency_us.p99", microseconds), cell(kind, "latency_us.max", microseconds),
                 fmt::format("{} to {}", cell(kind, "slowest.src", count),
                             cell(kind, "slowest.dst", count))});
        }
    });
    return without_blank_columns(std::move(table));
}

}  // namespace pcclab
