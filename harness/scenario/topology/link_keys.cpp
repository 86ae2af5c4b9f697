#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"

namespace pcclab {

using namespace fabric;

void read_hosts(Section& keys, LinkParameters& link_parameters) {
    link_parameters.hosts = keys.need("hosts", "hosts = 16", host_counts);
}

void read_servers(Section& keys, LinkParameters& link_parameters) {
    keys.update("gpus_per_server", link_parameters.gpus_per_server, {1, max_gpus_per_server});
    keys.update("link_delay", link_parameters.link_delay, link_delays);
    keys.update("nvlink_rate", link_parameters.nvlink.rate, {slowest_link, 1'000'000_Gbps});
    keys.update("nvlink_delay", link_parameters.nvlink.delay, {Time{}, longest_delay});
}

void read_shared_nics(Section& keys, LinkParameters& link_parameters) {
    keys.update("gpus_per_nic", link_parameters.gpus_per_nic, {1, link_parameters.gpus_per_server});
    if (link_parameters.gpus_per_server % link_parameters.gpus_per_nic != 0) {
        keys.fail("gpus_per_nic", "does not divide gpus_per_server", "choose a divisor");
    }
}

void read_link_rates(Section& keys, LinkParameters& link_parameters, std::optional<Rate> uplink_rate) {
    keys.update("link_rate", link_parameters.link_rate, link_rates);
    link_parameters.uplink_rate =
        keys.get("uplink_rate", uplink_rate.value_or(link_parameters.link_rate), link_rates);
}

void read_uplinks(Section& keys, LinkParameters& link_parameters) {
    keys.update("uplinks", link_parameters.uplinks, {1, 64});
}

void check_size(const Section& keys, std::int64_t switches, std::int64_t links) {
    if (switches <= max_switches && links <= max_links) return;
    keys.fail("", fmt::format("would need {} switches and {} links", switches, links),
              fmt::format("stay within {} switches and {} links", max_switches, max_links));
}

}  // namespace pcclab
