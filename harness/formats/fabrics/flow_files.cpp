#include "formats/fabrics/flow_files.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/fabrics/htsim_matrix.hpp"
#include "formats/format_table.hpp"
#include "formats/problem_list.hpp"
#include "formats/text/line_reader.hpp"

namespace pcclab {
namespace {

/// A list of flows and a list of nodes both start with a count. The nodes follow on one line or on many, so
/// five or six of them look like one flow.
bool has_flow_rows(const fs::path& path) {
    LineReader lines{path, largest_stream};
    lines.next();
    const double count = parse_number(lines.fields()[0]).value_or(0);
    lines.next();
    const std::size_t columns = lines.fields().size();
    return (columns == 5 || columns == 6) &&
           (static_cast<double>(columns) != count || lines.count_surplus_rows() != 0);
}

FormatMatch match_flow_list(const FileStart& start) {
    const FormatMatch match = start.match_number_row(1);
    return match != FormatMatch::none && has_flow_rows(start.path) ? match : FormatMatch::none;
}

/// The DCQCN authors' simulator, from which HPCC's descends, has six other columns. Its fifth is a time.
bool has_start_and_stop(const LineReader& lines) {
    const std::vector<std::string_view>& fields = lines.fields();
    return fields.size() == 6 && fields[4].find('.') != std::string_view::npos &&
           parse_number(fields[4]).value_or(0) < parse_number(fields[5]).value_or(0);
}

/// Returns the flow of a row, and sets `start` to its start in seconds.
Flow read_flow_row(const LineReader& lines, std::size_t columns, double& start) {
    lines.expect_fields(
        columns, columns,
        columns == 5 ? "src dst priority bytes start_seconds" : "src dst priority port bytes start_seconds");
    if (has_start_and_stop(lines)) {
        lines.fail("this looks like ns3-rdma's `src dst priority packets start stop`",
                   "write `src dst priority port bytes start_seconds`");
    }
    Flow flow{.from = static_cast<HostId>(lines.integer(0, "the source", 0, INT32_MAX)),
              .to = static_cast<HostId>(lines.integer(1, "the destination", 0, INT32_MAX)),
              .size = Bytes{lines.integer(columns - 2, "the size in bytes", 0, largest_transfer.count())},
              .priority = static_cast<fabric::Priority>(
                  lines.integer(2, "the priority", 0, fabric::data_priorities - 1))};
    if (columns == 6) flow.port = static_cast<std::uint16_t>(lines.integer(3, "the port", 0, UINT16_MAX));
    start = lines.number(columns - 1, "the start in seconds", 0, to_seconds(latest_time));
    return flow;
}

FlowFile read_hpcc_flows(const fs::path& path) {
    LineReader lines{path};
    lines.next();
    lines.expect_fields(1, 1, "the number of flows");
    const std::int64_t count = lines.integer(0, "the flow count", 0, max_flows);

    FlowFile file;
    ProblemList problems;
    std::vector<double> starts;
    std::size_t columns = 0;
    for (std::int64_t row = 0; row < count; ++row) {
        lines.next_row(row, count, "flows");
        // ConWeave's files have no port. Every row must agree, or a row cut short would pass for one of
        // theirs.
        if (row == 0) columns = lines.fields().size() == 5 ? 5 : 6;
        problems.attempt([&] { file.flows.push_back(read_flow_row(lines, columns, starts.emplace_back())); });
        file.lines.push_back(lines.line_number());
    }
    problems.throw_if_any();
    if (!starts.empty()) file.origin = from_seconds(std::floor(std::ranges::min(starts)));
    for (std::size_t i = 0; i < starts.size(); ++i) {
        file.flows[i].start = from_seconds(starts[i] - to_seconds(file.origin));
    }
    file.surplus_rows = lines.count_surplus_rows();
    return file;
}

FileDescription describe_flow_list(const fs::path& path) {
    const FlowFile file = read_hpcc_flows(path);
    double bytes = 0;
    Time last{};
    for (const Flow& flow : file.flows) {
        bytes += static_cast<double>(flow.size.count());
        last = std::max(last, flow.start);
    }
    return {{"flows", file.flows.size()},
            {"bytes", bytes},
            {"origin_s", to_seconds(file.origin)},
            {"last_start_s", to_seconds(file.origin + last)},
            {"surplus_rows", file.surplus_rows}};
}

FileDescription describe_node_list(const fs::path& path) {
    LineReader lines{path};
    lines.next();
    return {{"nodes", lines.integer(0, "the node count", 0, INT32_MAX)}};
}

FileDescription describe_size_distribution(const fs::path& path) {
    const SizeDistribution sizes = read_size_distribution(path);
    return {{"points", sizes.points.size()},
            {"mean_bytes", sizes.mean()},
            {"median_bytes", sizes.at(0.5).count()}};
}

FileDescription describe_completion_times(const fs::path& path) {
    LineReader lines{path};
    std::size_t flows = 0;
    double total_ns = 0;
    for (; lines.next(); ++flows) {
        lines.expect_fields(8, 8, "sip dip sport dport bytes start_ns fct_ns ideal_fct_ns");
        total_ns += lines.number(6, "the completion time", 0, 1e18);
    }
    if (flows == 0) lines.fail("there is no flow in this file", "check that the run finished some");
    return {{"flows", flows}, {"mean_fct_us", total_ns / 1e3 / static_cast<double>(flows)}};
}

}  // namespace

FlowFile read_flow_file(const fs::path& path) {
    if (detect_format(path) == htsim_matrix_format) return read_htsim_matrix(path);
    return read_hpcc_flows(path);
}

SizeDistribution read_size_distribution(const fs::path& path) {
    LineReader lines{path};
    SizeDistribution distribution;
    auto& points = distribution.points;
    while (lines.next()) {
        lines.expect_fields(2, 2, "bytes percent");
        const SizeDistribution::Point point{
            lines.number(0, "the size in bytes", 0, static_cast<double>(largest_transfer.count())),
            lines.number(1, "the percentage", 0, 100)};
        if (!points.empty() && (point.bytes < points.back().bytes || point.share < points.back().share)) {
            lines.fail("this point lies below the one before it",
                       "list sizes and cumulative percentages in rising order");
        }
        points.push_back(point);
    }
    // Other simulators' files give shares that end at 1, in place of percentages.
    const double whole = points.empty() ? 0 : points.back().share;
    if (whole != 100 && whole != 1) {
        lines.fail("the distribution does not reach 100 percent", "end it with `bytes 100`");
    }
    if (points.back().bytes < 1) lines.fail("every size is 0", "give the sizes in bytes");
    for (SizeDistribution::Point& point : points) point.share /= whole;
    return distribution;
}

extern const FileFormat flow_list_format{.name = "hpcc-flows",
                                         .title = "HPCC's flows",
                                         .match_start = match_flow_list,
                                         .describe = describe_flow_list};

/// The nodes that ns-3 is to trace. This matches a list of flows too, so it comes after that in the table.
extern const FileFormat node_list_format{
    .name = "hpcc-trace-list",
    .match_start = [](const FileStart& start) { return start.match_number_row(1); },
    .describe = describe_node_list};

extern const FileFormat size_distribution_format{
    .name = "flow-size-cdf",
    .title = "a distribution of flow sizes",
    .match_start = [](const FileStart& start) { return start.match_number_row(2); },
    .describe = describe_size_distribution};

extern const FileFormat completion_times_format{
    .name = "hpcc-fct",
    .title = "HPCC's completion times",
    .match_start = [](const FileStart& start) { return start.match_number_row(8); },
    .describe = describe_completion_times};

}  // namespace pcclab
