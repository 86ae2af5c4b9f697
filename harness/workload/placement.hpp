// Where a job's connections lie in a fabric, and what that allows at best.
#pragma once

#include <optional>

#include "routing/routes.hpp"
#include "workload/job.hpp"

namespace pcclab {

/// The hosts whose NICs carry a connection between two servers.
struct NicPair {
    HostId sender;
    HostId receiver;
};

inline bool stays_in_server(const fabric::Topology& topology, const Connection& connection) {
    return topology.server_of(connection.from) == topology.server_of(connection.to);
}

/// The NIC that the connection asks for if it has a path, and otherwise another of the same server, to be
/// reached over NVLink, as on a rail-only fabric. Nothing if none has a path.
std::optional<NicPair> choose_nics(const fabric::Routes& routes, const Connection& connection);

/// What a job asks of the fabric.
struct JobLoad {
    /// Payload between servers. Endless flows are left out here and in `bound`.
    double network_bytes = 0;
    /// No run is quicker: the busiest server's payload over its ports' rate, or the busiest GPU's over its
    /// NVLink's.
    double bound_s = 0;
    bool uses_network = false;
    fabric::PriorityMask priorities = 0;
    /// One of the connections that have no path.
    std::optional<Connection> unreachable;
};

JobLoad measure_load(const Job& job, const fabric::Routes& routes);

}  // namespace pcclab
