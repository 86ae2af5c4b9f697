// Where a job's connections lie in a fabric.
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

/// Returns the NICs that the connection asks for, if they have a path. Otherwise it tries the other NICs of
/// the same servers, which are reached over NVLink: the sender's first, as on a rail-only fabric, and then
/// the receiver's. Returns nothing if no pair has a path.
std::optional<NicPair> choose_nics(const fabric::Routes& routes, const Connection& connection);

/// What a job asks of the fabric.
struct JobLoad {
    /// False if only a run can tell the job's demand. The figures are then estimates, and the bound is 0. A
    /// job that lists nothing is taken to use the network, at its own priority.
    bool is_known = true;
    /// The payload that passes between servers. Endless flows are left out here and in `bound_s`.
    double network_bytes = 0;
    /// No run is quicker than this: the payload that must cross the tightest cut, over the cut's bandwidth.
    double bound_s = 0;
    /// The tightest cut, in words.
    std::string bound_by;
    bool uses_network = false;
    /// These count what leaves a server, and are estimates past a few thousand. The QPs include those for
    /// clear-to-sends.
    double connections = 0;
    double qps = 0;
    fabric::PriorityMask priorities = 0;
    /// One of the connections that have no path.
    std::optional<Connection> unreachable;
};

}  // namespace pcclab
