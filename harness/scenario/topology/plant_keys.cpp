#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"

namespace pcclab {

using namespace fabric;

void read_hosts(Section& keys, Plant& plant) {
    plant.hosts = keys.need("hosts", "hosts = 16", host_counts);
}

void read_servers(Section& keys, Plant& plant) {
    keys.update("gpus_per_server", plant.gpus_per_server, {1, max_gpus_per_server});
    keys.update("link_delay", plant.link_delay, link_delays);
    keys.update("nvlink_rate", plant.nvlink.rate, {slowest_link, 1'000'000_Gbps});
    keys.update("nvlink_delay", plant.nvlink.delay, {Time{}, longest_delay});
}

void read_shared_nics(Section& keys, Plant& plant) {
    keys.update("gpus_per_nic", plant.gpus_per_nic, {1, plant.gpus_per_server});
    if (plant.gpus_per_server % plant.gpus_per_nic != 0) {
        keys.fail("gpus_per_nic", "does not divide gpus_per_server", "choose a divisor");
    }
}

void read_link_rates(Section& keys, Plant& plant, std::optional<Rate> uplink_rate) {
    keys.update("link_rate", plant.link_rate, link_rates);
    plant.uplink_rate = keys.get("uplink_rate", uplink_rate.value_or(plant.link_rate), link_rates);
}

void read_uplinks(Section& keys, Plant& plant) {
    keys.update("uplinks", plant.uplinks, {1, 64});
}

void check_size(const Section& keys, std::int64_t switches, std::int64_t links) {
    if (switches <= max_switches && links <= max_links) return;
    keys.fail("", fmt::format("would need {} switches and {} links", switches, links),
              fmt::format("stay within {} switches and {} links", max_switches, max_links));
}

}  // namespace pcclab
