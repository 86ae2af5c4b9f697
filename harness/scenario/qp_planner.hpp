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
    /// Under static routing this balances all the jobs' traffic.
    explicit QpPlanner(const Scenario& scenario);

    NicPair nics(const Connection& connection) const;
    /// `current` are the routes of the moment, so that a new QP avoids a port that is known to be down.
    fabric::QpSpec data_qp(const Connection& connection, std::uint32_t qp,
                           const fabric::Routes& current) const;
    /// From the receiver back to the sender, for its clear-to-sends.
    fabric::QpSpec signal_qp(const Connection& connection, const fabric::Routes& current) const;
    /// With nothing down.
    fabric::Path path(const fabric::QpSpec& spec) const { return path(spec, *scenario_.routes); }
    fabric::Path path(const fabric::QpSpec& spec, const fabric::Routes& routes) const;

    fabric::QpLabel label(const Connection& connection, std::uint32_t qp = 0, bool signals = false) const;

    /// What a label says of its connection.
    struct Labelled {
        /// The label of the connection's first data QP.
        fabric::QpLabel connection;
        std::uint32_t qp;
        bool one_sided;
    };
    static Labelled read(fabric::QpLabel label);

private:
    fabric::QpSpec plan(NicPair ends, fabric::QpLabel label, std::uint32_t turn, fabric::Priority priority,
                        const fabric::Routes& current) const;

    const Scenario& scenario_;
    /// By the sending and the receiving NIC's host, and the label.
    std::map<std::tuple<HostId, HostId, std::uint64_t>, fabric::StaticRoute> static_routes_;
};

}  // namespace pcclab
