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

/// The NICs that the connection asks for if they have a path, and otherwise others of the same servers, to be
/// reached over NVLink: the sender's first, as on a rail-only fabric, and then the receiver's. Nothing if
/// none have a path.
std::optional<NicPair> choose_nics(const fabric::Routes& routes, const Connection& connection);

/// What a job asks of the fabric.
struct JobLoad {
    /// Payload between servers. Endless flows are left out here and in `bound`.
    double network_bytes = 0;
    /// No run is quicker: the payload that must cross a cut, over the cut's bandwidth.
    double bound_s = 0;
    /// That cut, in words.
    std::string bound_by;
    bool uses_network = false;
    /// Between servers, and estimates past a few thousand. The QPs include those for clear-to-sends.
    double connections = 0;
    double qps = 0;
    fabric::PriorityMask priorities = 0;
    /// One of the connections that have no path.
    std::optional<Connection> unreachable;
};

}  // namespace pcclab
