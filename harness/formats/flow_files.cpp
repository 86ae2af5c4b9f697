#include "formats/flow_files.hpp"

#include <algorithm>

#include "formats/line_reader.hpp"

namespace pcclab {

FlowFile read_flow_file(const fs::path& path) {
    LineReader lines{path};
    lines.next();
    lines.expect_fields(1, 1, "the number of flows");
    const std::int64_t count = lines.integer(0, "the flow count", 0, max_flows);

    FlowFile file;
    std::vector<double> starts;
    std::size_t columns = 0;
    for (std::int64_t row = 0; row < count; ++row) {
        lines.next_row(row, count, "flows");
        // ConWeave's files have no port. Every row must agree, or a row cut short would pass for one of
        // theirs.
        lines.expect_fields(row == 0 ? 5 : columns, row == 0 ? 6 : columns,
                            columns == 5 ? "src dst priority bytes start_seconds"
                                         : "src dst priority port bytes start_seconds");
        columns = lines.fields().size();
        Flow flow{.from = static_cast<HostId>(lines.integer(0, "the source", 0, INT32_MAX)),
                  .to = static_cast<HostId>(lines.integer(1, "the destination", 0, INT32_MAX)),
                  .size = Bytes{lines.integer(columns - 2, "the size in bytes", 0, largest_transfer.count())},
                  .priority = static_cast<fabric::Priority>(
                      lines.integer(2, "the priority", 0, fabric::data_priorities - 1))};
        if (columns == 6) flow.port = static_cast<std::uint16_t>(lines.integer(3, "the port", 0, UINT16_MAX));
        starts.push_back(lines.number(columns - 1, "the start in seconds", 0, to_seconds(latest_time)));
        file.flows.push_back(flow);
        file.lines.push_back(lines.origin().line);
    }
    if (!starts.empty()) file.origin = from_seconds(std::floor(std::ranges::min(starts)));
    for (std::size_t i = 0; i < starts.size(); ++i) {
        file.flows[i].start = from_seconds(starts[i] - to_seconds(file.origin));
    }
    file.surplus_rows = lines.count_surplus_rows();
    return file;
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
    // Other simulators' files run to 1.
    const double whole = points.empty() ? 0 : points.back().share;
    if (whole != 100 && whole != 1) {
        lines.fail("the distribution does not reach 100 percent", "end it with `bytes 100`");
    }
    if (points.back().bytes < 1) lines.fail("every size is 0", "give the sizes in bytes");
    for (SizeDistribution::Point& point : points) point.share /= whole;
    return distribution;
}

}  // namespace pcclab
