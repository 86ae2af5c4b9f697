#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"

namespace pcclab {

using namespace fabric;

void read_hosts(Section& keys, LinkParameters& params) {
    params.hosts = keys.need("hosts", "hosts = 16", host_counts);
}

void read_servers(Section& keys, LinkParameters& params) {
    keys.update("gpus_per_server", params.gpus_per_server, {1, max_gpus_per_server});
    keys.update("link_delay", params.link_delay, link_delays);
    keys.update("nvlink_rate", params.nvlink.rate, {slowest_link, 1'000'000_Gbps});
    keys.update("nvlink_delay", params.nvlink.delay, {Time{}, longest_delay});
}

void read_shared_nics(Section& keys, LinkParameters& params) {
    keys.update("gpus_per_nic", params.gpus_per_nic, {1, params.gpus_per_server});
    if (params.gpus_per_server % params.gpus_per_nic != 0) {
        keys.fail("gpus_per_nic", "does not divide gpus_per_server", "choose a divisor");
    }
}

void read_link_rates(Section& keys, LinkParameters& params, std::optional<Rate> uplink_rate) {
    keys.update("link_rate", params.link_rate, link_rates);
    params.uplink_rate = keys.get("uplink_rate", uplink_rate.value_or(params.link_rate), link_rates);
}

void read_uplinks(Section& keys, LinkParameters& params) {
    keys.update("uplinks", params.uplinks, {1, 64});
}

void check_size(const Section& keys, std::int64_t switches, std::int64_t links) {
    if (switches <= max_switches && links <= max_links) return;
    keys.fail("", fmt::format("would need {} switches and {} links", switches, links),
              fmt::format("stay within {} switches and {} links", max_switches, max_links));
}

}  // namespace pcclab
