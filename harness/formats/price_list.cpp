#include "formats/price_list.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "document/section.hpp"
#include "document/toml_text.hpp"
#include "formats/file_format.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

constexpr std::int64_t prices_format = 1;
constexpr Range<double> dollars{0, 1e9};
constexpr std::array price_tables{std::pair{"switch", &fabric::PriceList::switches},
                                  std::pair{"nic", &fabric::PriceList::nics},
                                  std::pair{"copper", &fabric::PriceList::copper},
                                  std::pair{"transceiver", &fabric::PriceList::transceivers}};

void update_prices(fabric::PriceList& prices, const Value& document) {
    Value unused;
    Section top{&document, unused, "", {}};
    if (top.get("format", prices_format, {1, INT32_MAX}) > prices_format)
        top.fail("format", "is newer than this pcclab reads", "use a newer pcclab");
    top.update("fibre_per_metre", prices.fibre_per_metre, dollars);
    for (const auto& [name, member] : price_tables) {
        fabric::PriceTable& table = prices.*member;
        const Section keys = top.table(name);
        if (top.has(name)) table.clear();
        for (const Value& entry : keys.members()) {
            if (!entry.children.empty())
                keys.fail(entry.key, "is not a price",
                          R"(put a rate with a point in quotes, as in "6.4Tbps" = 9000)");
            const Rate rate = Section::read<Rate>(Value{entry.key, entry.origin},
                                                  "a rate of " + keys.name_of(""), {1_Mbps, 10'000'000_Gbps});
            if (!table.emplace(rate, Section::read(entry, keys.name_of(entry.key), dollars)).second)
                keys.fail(entry.key, "is a rate that has a price already", "keep one");
        }
    }
    top.finish();
}

/// A scenario has [switch] and [nic] too, but no key of it is a rate.
FormatMatch match_price_line(const FileLine& line) {
    if (line.words.empty() || line.upper_case_text.find('=') == std::string_view::npos)
        return FormatMatch::none;
    std::string_view key = line.words[0].substr(0, line.words[0].find('='));
    if (key.size() == line.words[0].size() && (line.words.size() < 2 || !line.words[1].starts_with('=')))
        return FormatMatch::none;
    if (key.size() > 2 && (key[0] == '"' || key[0] == '\'')) key = key.substr(1, key.size() - 2);
    const bool is_price = key == "fibre_per_metre" || parse_quantity<Rate>(key).value_or(Rate{}) != Rate{};
    return is_price ? FormatMatch::certain_if_first : FormatMatch::none;
}

FileDescription describe_price_list(const fs::path& path) {
    const fabric::PriceList prices = read_prices(path);
    FileDescription json{{"fibre_per_metre", prices.fibre_per_metre}};
    for (const auto& [name, table] : price_tables) {
        for (const auto& [rate, price] : prices.*table) json[name][exact_text(rate)] = price;
    }
    return json;
}

}  // namespace

std::string_view default_prices_text() {
    return find_embedded("harness/formats/prices.toml").value();
}

fabric::PriceList read_prices(const fs::path& path) {
    fabric::PriceList prices;
    update_prices(prices, parse_toml(default_prices_text(), "the built-in prices"));
    if (!path.empty()) update_prices(prices, parse_toml(read_text(path, 1_MiB), path));
    return prices;
}

extern const FileFormat price_list_format{.name = "price-list",
                                          .title = "a price list",
                                          .match_line = match_price_line,
                                          .describe = describe_price_list};

}  // namespace pcclab
