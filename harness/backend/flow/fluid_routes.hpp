// Lays transfers on the fabric's routes, as loads on its links, and works out the delays of those routes.
#pragma once

#include <cmath>
#include <optional>

#include "backend/flow/phase_timing.hpp"
#include "flow/max_min.hpp"
#include "scenario/qp_planner.hpp"
#include "workload/collective/phases.hpp"

namespace pcclab {

/// A QP whose path is broken, and what it can send before it must have an ACK.
struct BrokenQp {
    fabric::EndpointPair ends;
    Rate rate;
    double window_bytes;
};

/// What a phase puts on the links. Its transfers move in step, as one fluid, whose rate is that of the
/// largest.
struct LinkLoads {
    std::vector<fabric::LinkLoad> links;
    /// The largest transfer that each link carries.
    std::vector<HostPair> carried;
    /// The largest transfer's payload, and the payload of all the transfers that cross the network.
    double bytes = 0;
    double network_bytes = 0;
    PhaseTiming timing;
    /// The highest rate, in bytes a second, that the phase's steps and the QPs' windows allow the fluid.
    double most_rate = INFINITY;
    /// This is set if a link that is down stops the data or the ACKs of some QP.
    std::optional<BrokenQp> broken;
};

/// The links are numbered as the sending ports, and then come each GPU's NVLink out and in. Capacities are in
/// bytes a second.
class FluidRoutes {
public:
    explicit FluidRoutes(const Scenario& scenario);

    const QpPlanner& planner() const { return planner_; }
    const std::vector<double>& capacities() const { return capacities_; }
    void apply_faults(Time now);

    LinkLoads link_loads(const CollectivePhase& phase);

private:
    /// The delays of one hop across the network, as the slowest of a phase's transfers has them.
    struct Hop {
        Time latency{};
        Time return_delay{};
        /// The least seconds in which the QPs' windows let the bytes leave.
        double window_s = 0;
    };

    void add_load(std::uint32_t link, double bytes, const CollectivePhase::Transfer& transfer);
    void cross_nvlink(HostId from, HostId to, const CollectivePhase::Transfer& transfer);
    Hop cross_network(const CollectivePhase::Transfer& transfer, double slice_share);
    double on_wire(double bytes) const;
    fabric::QpSpec qp_of(const Connection& connection, std::uint32_t qp);
    bool is_broken(const fabric::QpSpec& spec, const fabric::Path& path) const;
    std::optional<BrokenQp> find_broken_qp(const CollectivePhase& phase);
    double seconds_through_window(double bytes, Bytes window, const fabric::Path& path) const;
    Time software_time(const CollectivePhase& phase) const;

    struct Sum {
        double bytes = 0;
        /// ACKs count only where the phase has data too; elsewhere they are too few to matter.
        double acks = 0;
        const CollectivePhase::Transfer* largest = nullptr;
    };

    const Scenario& scenario_;
    const fabric::Wiring& wiring_;
    QpPlanner planner_;
    std::shared_ptr<const fabric::Routes> routes_;
    std::vector<double> capacities_;
    /// Each link's sum for the phase at hand, and the links that have one.
    std::vector<Sum> sums_;
    std::vector<std::uint32_t> used_;
    bool links_can_fail_;
    /// A link is down at present, or the routes still avoid one.
    bool has_link_down_ = false;
    /// The QPs that have been opened, by their hosts and labels. They are kept only if a link can fail.
    std::map<std::tuple<HostId, HostId, std::uint64_t>, fabric::QpSpec> opened_;
};

}  // namespace pcclab
