// What the NICs of all processes have counted so far. Each function here is collective.
#pragma once

#include <map>

#include "backend/packet/deployment.hpp"

namespace pcclab {

/// The work of one NIC's cores.
struct CoreLoad {
    fabric::Endpoint first_port;
    std::uint64_t handlers;
    Time busy;
    Time saturated;
};

/// The NICs are in the order of their ports.
std::vector<CoreLoad> core_loads(const Deployment& deployment, Time now);
cores::ClusterStats event_totals(const Deployment& deployment);

/// Returns each job's payload that packets have delivered.
std::vector<Bytes> payload_in_packets(const Deployment& deployment);

/// Returns the firmware's counters by name, summed over all NICs.
std::map<std::string, std::uint64_t> sum_counters(const Deployment& deployment);

}  // namespace pcclab
