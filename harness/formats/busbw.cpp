#include "formats/busbw.hpp"

#include <algorithm>
#include <utility>

#include "formats/line_reader.hpp"

namespace pcclab {

BusBandwidths read_busbw(const fs::path& path) {
    LineReader lines{path};
    BusBandwidths table;
    std::optional<Parallelism> group;
    for (bool first = true; lines.next();) {
        if (lines.fields()[0] == "---") continue;
        lines.split(lines.line().substr(0, lines.line().find('#')), ':');
        if (std::exchange(first, false) && lines.fields().size() == 1) continue;
        lines.expect_fields(2, 2, "allreduce,: 300");
        const std::string_view name = trim(lines.fields()[0].substr(0, lines.fields()[0].find(',')));
        const auto is_name = [&](auto value) { return equal_ignoring_case(name, name_of(value)); };
        if (const auto* section = std::ranges::find_if(traffic_classes, is_name);
            section != traffic_classes.end()) {
            group = *section;
            continue;
        }
        constexpr std::array operations{Operation::allreduce, Operation::allgather, Operation::reducescatter,
                                        Operation::alltoall};
        const auto* operation = std::ranges::find_if(operations, is_name);
        const bool is_send = group == Parallelism::pp && equal_ignoring_case(name, "busbw");
        if (!group || (operation == operations.end() && !is_send)) {
            lines.fail(in_quotes(name) + " has no meaning here",
                       "under TP:, DP: or EP: write allreduce, allgather, reducescatter or alltoall, and "
                       "under PP: write busbw");
        }
        if (equal_ignoring_case(lines.fields()[1], "null")) continue;
        table.rates[{*group, is_send ? Operation::send : *operation}] =
            Rate{std::llround(8e9 * lines.number(1, "the bandwidth in GB/s", 1e-3, 1e6))};
    }
    if (table.rates.empty())
        lines.fail("this file gives no bandwidth", "write TP: and, under it, allreduce,: 300");
    return table;
}

}  // namespace pcclab
