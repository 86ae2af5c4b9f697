// The QPs of a run, which are all made before it starts.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "scenario/scenario.hpp"

namespace pcclab {

/// One end of a QP. Data goes one way, and clear-to-sends the other.
struct LaidQp {
    HostId peer() const { return sends ? connection.to : connection.from; }

    /// The flows between two ranks at one priority share a pool of QPs, so only those three count of theirs.
    Connection connection;
    /// Among the connection's, which lie side by side.
    std::uint32_t index = 0;
    bool sends = false;
};

/// Those with an end at `rank`. Two ranks have the QPs between them in the same order.
std::vector<LaidQp> lay_out_qps(const Scenario& scenario, HostId rank);

struct QpAddress {
    /// 0 if rdma_cm will tell.
    std::uint32_t number = 0;
    /// Where the other end is to write.
    std::uint64_t landing = 0;
};

/// What one rank must know of another to connect their QPs.
struct PeerAddress {
    std::array<std::uint8_t, 16> gid{};
    std::uint32_t key = 0;
    std::uint16_t cm_port = 0;
    std::vector<QpAddress> qps;
};
using PeerAddresses = std::map<HostId, PeerAddress>;

}  // namespace pcclab
