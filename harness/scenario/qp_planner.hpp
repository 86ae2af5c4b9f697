// Plans the QPs that carry the jobs' connections.
#pragma once

#include <map>
#include <tuple>

#include "nic/qp_spec.hpp"
#include "routing/path.hpp"
#include "routing/static_routes.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Gives each QP of a connection its label, ports, route and window. Both ends get the same answer, whenever
/// they ask.
class QpPlanner {
public:
    /// Under static routing, the constructor balances all the jobs' traffic over the paths.
    explicit QpPlanner(const Scenario& scenario);

    NicPair nics(const Connection& connection) const;
    /// `current` are the routes of the moment, so that a new QP avoids a port that is known to be down.
    fabric::QpSpec data_qp(const Connection& connection, std::uint32_t qp,
                           const fabric::Routes& current) const;
    /// Returns the QP from the receiver back to the sender, which carries the clear-to-sends.
    fabric::QpSpec signal_qp(const Connection& connection, const fabric::Routes& current) const;
    /// Returns a QP's path with no link down.
    fabric::Path path(const fabric::QpSpec& spec) const { return path(spec, *scenario_.routes); }
    fabric::Path path(const fabric::QpSpec& spec, const fabric::Routes& routes) const;

    fabric::QpLabel label(const Connection& connection, std::uint32_t qp = 0, bool signals = false) const;

    /// What a label says of its connection.
    struct LabelFields {
        /// The label of the connection's first data QP.
        fabric::QpLabel connection;
        std::uint32_t qp;
        bool one_sided;
    };
    static LabelFields read(fabric::QpLabel label);

private:
    fabric::QpSpec plan(NicPair ends, fabric::QpLabel label, std::uint32_t turn, fabric::Priority priority,
                        const fabric::Routes& current) const;

    const Scenario& scenario_;
    /// The key is the host of the sending NIC, that of the receiving NIC, and the label.
    std::map<std::tuple<HostId, HostId, std::uint64_t>, fabric::StaticRoute> static_routes_;
};

}  // namespace pcclab
