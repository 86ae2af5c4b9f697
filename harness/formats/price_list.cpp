#include "formats/price_list.hpp"

#include "document/section.hpp"
#include "document/toml_text.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

constexpr std::int64_t prices_format = 1;
constexpr Range<double> dollars{0, 1e9};

void update_prices(fabric::PriceList& prices, const Value& document) {
    Value unused;
    Section top{&document, unused, "", {}};
    if (top.get("format", prices_format, {1, INT32_MAX}) > prices_format)
        top.fail("format", "is newer than this pcclab reads", "use a newer pcclab");
    top.update("fibre_per_metre", prices.fibre_per_metre, dollars);
    for (const auto& [name, table] : {std::pair{"switch", &prices.switches},
                                      {"nic", &prices.nics},
                                      {"copper", &prices.copper},
                                      {"transceiver", &prices.transceivers}}) {
        const Section keys = top.table(name);
        if (top.has(name)) table->clear();
        for (const Value& entry : keys.members()) {
            if (!entry.children.empty())
                keys.fail(entry.key, "is not a price",
                          R"(put a rate with a point in quotes, as in "6.4Tbps" = 9000)");
            const Rate rate = Section::read<Rate>(Value{entry.key, entry.origin},
                                                  "a rate of " + keys.name_of(""), {1_Mbps, 10'000'000_Gbps});
            if (!table->emplace(rate, Section::read(entry, keys.name_of(entry.key), dollars)).second)
                keys.fail(entry.key, "is a rate that has a price already", "keep one");
        }
    }
    top.finish();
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

}  // namespace pcclab
