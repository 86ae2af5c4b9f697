#include "scenario/host_share.hpp"

#include <algorithm>
#include <cmath>

#include "scenario/keys.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

std::uint32_t with_bits_reversed(std::uint32_t number) {
    std::uint32_t reversed = 0;
    for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (number >> bit & 1);
    return reversed;
}

/// Reversing the bits of their numbers orders eight servers as 0, 4, 2, 6, 1, 5, 3, 7, so the first few are
/// always spread evenly. The same order of single NICs would give some rails all of the new firmware.
std::vector<HostId> rollout_order(const fabric::Topology& topology) {
    std::vector<HostId> owners;
    for (HostId host = 0; host < topology.hosts; ++host) {
        if (topology.nic_owner(host) == host) owners.push_back(host);
    }
    std::ranges::stable_sort(owners, {},
                             [&](HostId host) { return with_bits_reversed(topology.server_of(host)); });
    return owners;
}

std::optional<double> parse_percent(std::string_view text) {
    text = trim(text);
    if (text.ends_with('%')) text.remove_suffix(1);
    const std::optional<double> percent = parse_number(trim(text));
    return percent >= 0 && percent <= 100 ? percent : std::nullopt;
}

}  // namespace

std::optional<std::vector<HostId>> find_host_share(Section& keys, std::string_view key,
                                                   const fabric::Topology& topology) {
    const Value* value = keys.take(key);
    const std::string* text = value != nullptr ? value->as<std::string>() : nullptr;
    if (text == nullptr || text->find('%') == std::string::npos) return std::nullopt;
    const std::vector<std::string> ends = split(*text, '-');
    const std::optional<double> from = ends.size() == 2 ? parse_percent(ends[0]) : 0;
    const std::optional<double> to = parse_percent(ends.back());
    if (ends.size() > 2 || !from || !to || *from > *to) {
        keys.fail(key, "is " + in_quotes(*text) + ", which is no share of the hosts",
                  R"(write one from "0%" to "100%", or a stage such as "25%-50%")");
    }
    keys.record(key, *text);

    const std::vector<HostId> order = rollout_order(topology);
    const auto end_of = [&](double percent) {
        const std::int64_t nearest = std::llround(percent / 100 * static_cast<double>(order.size()));
        return order.begin() + std::max(nearest, std::int64_t{percent > 0 && !order.empty()});
    };
    std::vector<HostId> hosts{end_of(*from), end_of(*to)};
    if (hosts.empty() && *from != *to) {
        keys.fail(key, "is " + in_quotes(*text) + ", which adds none of " + counted(order.size(), "NIC"),
                  "widen the stage");
    }
    std::ranges::sort(hosts);
    return hosts;
}

std::optional<std::vector<HostId>> find_firmware_hosts(Section& keys, std::string_view key,
                                                       const fabric::Topology& topology) {
    std::optional<std::vector<HostId>> share = find_host_share(keys, key, topology);
    return share ? share : find_hosts(keys, key, topology);
}

}  // namespace pcclab
