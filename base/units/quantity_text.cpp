#include "units/quantity_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "support/text.hpp"

namespace pcclab {
namespace {

struct Unit {
    std::string_view name;
    std::int64_t scale;
};

constexpr std::int64_t kilo = 1000;
constexpr std::int64_t mega = kilo * kilo;
constexpr std::int64_t giga = kilo * mega;
constexpr std::int64_t tera = kilo * giga;
/// Leaves room to add several quantities without overflow.
constexpr long double largest = 1e18L;

// The units of one type of quantity. The first `decimal` units rise by thousands, and only the first
// `written` are used for output.
template <class Quantity>
struct UnitTable;

template <>
struct UnitTable<Time> {
    static constexpr std::size_t decimal = 5, written = 5;
    static constexpr auto units = std::to_array<Unit>(
        {{"ps", 1}, {"ns", kilo}, {"us", mega}, {"ms", giga}, {"s", tera}, {"µs", mega}, {"μs", mega}});
    static constexpr std::string_view hint = R"(a time such as "55us" (ps, ns, us, ms, s))";
    static std::int64_t count(Time value) { return value.count(); }
};

template <>
struct UnitTable<Bytes> {
    static constexpr std::size_t decimal = 5, written = 9;
    static constexpr auto units = std::to_array<Unit>({{"B", 1},
                                                       {"KB", kilo},
                                                       {"MB", mega},
                                                       {"GB", giga},
                                                       {"TB", tera},
                                                       {"KiB", 1L << 10},
                                                       {"MiB", 1L << 20},
                                                       {"GiB", 1L << 30},
                                                       {"TiB", 1L << 40},
                                                       {"", 1}});
    static constexpr std::string_view hint = R"(a size such as "64KB" (B, KB, MB, GB, KiB, MiB, GiB))";
    static std::int64_t count(Bytes value) { return value.count(); }
};

template <>
struct UnitTable<Rate> {
    static constexpr std::size_t decimal = 5, written = 5;
    static constexpr auto units = std::to_array<Unit>({{"bps", 1},
                                                       {"Kbps", kilo},
                                                       {"Mbps", mega},
                                                       {"Gbps", giga},
                                                       {"Tbps", tera},
                                                       {"b/s", 1},
                                                       {"Kb/s", kilo},
                                                       {"Mb/s", mega},
                                                       {"Gb/s", giga},
                                                       {"Tb/s", tera},
                                                       {"G", giga},
                                                       {"KB/s", 8 * kilo},
                                                       {"MB/s", 8 * mega},
                                                       {"GB/s", 8 * giga},
                                                       {"KBps", 8 * kilo},
                                                       {"MBps", 8 * mega},
                                                       {"GBps", 8 * giga}});
    static constexpr std::string_view hint = R"(a rate such as "400Gbps" (bps, Kbps, Mbps, Gbps, Tbps))";
    static std::int64_t count(Rate value) { return value.bps(); }
};

template <>
struct UnitTable<Frequency> {
    static constexpr std::size_t decimal = 4, written = 4;
    static constexpr auto units =
        std::to_array<Unit>({{"Hz", 1}, {"kHz", kilo}, {"MHz", mega}, {"GHz", giga}});
    static constexpr std::string_view hint = R"(a frequency such as "1.8GHz" (Hz, kHz, MHz, GHz))";
    static std::int64_t count(Frequency value) { return value.hertz(); }
};

/// Prefers the exact spelling, since "GB/s" and "Gb/s" differ. Failing that, takes the first unit that
/// differs only in case.
template <class Quantity>
const Unit* find_unit(std::string_view name) {
    const auto& units = UnitTable<Quantity>::units;
    auto found = std::ranges::find(units, name, &Unit::name);
    if (found == units.end()) {
        found = std::ranges::find_if(units,
                                     [&](const Unit& unit) { return equal_ignoring_case(unit.name, name); });
    }
    return found == units.end() ? nullptr : &*found;
}

}  // namespace

template <class Quantity>
std::optional<Quantity> parse_quantity(std::string_view text) {
    text = trim(text);
    const std::size_t digits = std::min(text.find_first_not_of("0123456789.eE+-"), text.size());
    const std::string number{text.substr(0, digits)};
    char* end = nullptr;
    // The 64-bit significand of a long double holds every count exactly.
    const long double amount = std::strtold(number.c_str(), &end);
    if (number.empty() || *end != '\0' || amount < 0) return std::nullopt;

    const std::string_view name = trim(text.substr(digits));
    if (name.empty() && amount == 0) return Quantity{};
    const Unit* unit = find_unit<Quantity>(name);
    if (unit == nullptr || amount * unit->scale > largest) return std::nullopt;
    return Quantity{std::llround(amount * unit->scale)};
}

template <class Quantity>
std::string_view quantity_hint() {
    return UnitTable<Quantity>::hint;
}

template <class Quantity>
std::string exact_text(Quantity value) {
    const std::int64_t count = UnitTable<Quantity>::count(value);
    if (count == 0) return "0";
    Unit best = UnitTable<Quantity>::units[0];
    for (std::size_t i = 1; i < UnitTable<Quantity>::written; ++i) {
        const Unit& unit = UnitTable<Quantity>::units[i];
        if (count % unit.scale == 0 && unit.scale > best.scale) best = unit;
    }
    return fmt::format("{}{}", count / best.scale, best.name);
}

template <class Quantity>
std::string rounded_text(Quantity value) {
    const std::int64_t count = UnitTable<Quantity>::count(value);
    if (count == 0) return "0";
    Unit best = UnitTable<Quantity>::units[0];
    for (std::size_t i = 1; i < UnitTable<Quantity>::decimal; ++i) {
        if (count >= UnitTable<Quantity>::units[i].scale) best = UnitTable<Quantity>::units[i];
    }
    return fmt::format("{:.4g} {}", static_cast<double>(count) / static_cast<double>(best.scale), best.name);
}

#define PCCLAB_QUANTITY(Quantity)                                      \
    template std::optional<Quantity> parse_quantity(std::string_view); \
    template std::string_view quantity_hint<Quantity>();               \
    template std::string exact_text(Quantity);                         \
    template std::string rounded_text(Quantity)
PCCLAB_QUANTITY(Time);
PCCLAB_QUANTITY(Bytes);
PCCLAB_QUANTITY(Rate);
PCCLAB_QUANTITY(Frequency);

}  // namespace pcclab
