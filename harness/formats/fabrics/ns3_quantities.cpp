#include "formats/fabrics/ns3_quantities.hpp"

#include <array>
#include <cmath>
#include <string>

#include "support/named.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {

std::optional<Rate> parse_ns3_rate(std::string_view text) {
    // These are the units that pcclab's own spelling lacks, in bit/s.
    static constexpr auto units = std::to_array<Named<double>>({{1, ""},
                                                                {8, "Bps"},
                                                                {8, "B/s"},
                                                                {8e3, "kBps"},
                                                                {8e3, "kB/s"},
                                                                {0x1p10, "Kib/s"},
                                                                {0x1p13, "KiB/s"},
                                                                {0x1p20, "Mib/s"},
                                                                {0x1p23, "MiB/s"},
                                                                {0x1p30, "Gib/s"},
                                                                {0x1p33, "GiB/s"}});
    const std::size_t digits = text.find_last_of("0123456789.") + 1;
    const Named<double>* unit = row_named(units, trim(text.substr(digits)));
    if (unit == nullptr) return parse_quantity<Rate>(text);
    const double bps = parse_number(text.substr(0, digits)).value_or(-1) * unit->value;
    return bps >= 0 && bps < 1e18 ? std::optional{Rate{std::llround(bps)}} : std::nullopt;
}

std::optional<Time> parse_ns3_time(std::string_view text) {
    const std::optional<Time> time = parse_quantity<Time>(text);
    return time || !parse_number(text) ? time : parse_quantity<Time>(std::string{text} + 's');
}

}  // namespace pcclab
