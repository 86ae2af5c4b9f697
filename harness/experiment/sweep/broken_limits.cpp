#include "experiment/sweep/broken_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "results/cells.hpp"
#include "support/text.hpp"

namespace pcclab {

std::vector<std::string> broken_limits(const Json& summary) {
    std::vector<std::string> limits;
    if (number_at(summary, "completed") != 1) return limits;
    for (const Json& line : cells::list_at(summary, "expect")) {
        if (number_at(line, "passed") == 1) continue;
        const std::optional<double> value = number_at(line, "value");
        const bool is_low = value ? value < number_at(line, "min") : !number_at(line, "max");
        limits.push_back(fmt::format("{} at {} {}", cells::text_at(line, "metric"), is_low ? "least" : "most",
                                     number_at(line, is_low ? "min" : "max").value_or(0)));
    }
    return limits;
}

std::string tally_limits(std::span<const std::vector<std::string>> broken) {
    std::map<std::string, std::size_t> counts;
    for (const std::vector<std::string>& limits : broken) {
        for (const std::string& limit : limits) ++counts[limit];
    }
    std::vector<std::pair<std::string, std::size_t>> ranked{counts.begin(), counts.end()};
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
    std::vector<std::string> parts;
    for (const auto& [limit, count] : ranked)
        parts.push_back(fmt::format("{} ({})", limit, counted(count, "time")));
    return join(parts, ", ");
}

}  // namespace pcclab
