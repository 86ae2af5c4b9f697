// Where transfers lie in the fabric, as loads on its links, and what the way itself costs them.
#pragma once

#include "flow/max_min.hpp"
#include "scenario/qp_planner.hpp"
#include "workload/collective/phases.hpp"

namespace pcclab {

/// A phase's transfers move in step, as one fluid, whose rate is that of the largest.
struct LinkLoads {
    std::vector<fabric::LinkLoad> loads;
    /// The largest transfer that each link carries.
    std::vector<HostPair> carried;
    /// The largest transfer's payload, and all that cross the network.
    double bytes = 0;
    double network_bytes = 0;
    /// A clear-to-send's or an ACK's way back, on the longest path.
    Time back{};
    /// What the hops add, one after another, to the time of the bytes.
    Time fill{};
    /// The least time that its steps and round trips take, however free the links are.
    Time chain{};
};

/// Links are the ports as senders, then each GPU's NVLink out and in. Capacities are in bytes a second.
class FluidRoutes {
public:
    explicit FluidRoutes(const Scenario& scenario);

    const QpPlanner& planner() const { return planner_; }
    const std::vector<double>& capacities() const { return capacities_; }
    /// The times at which a fault changes capacities or routes, in order.
    std::vector<Time> changes() const;
    void apply_faults(Time now);

    LinkLoads imprint(const Phase& phase);

private:
    /// One kind of hop, as the slowest of a phase's transfers has it.
    struct Hop {
        Time latency{};
        Time back{};
    };

    /// In seconds, on the busiest port and on the busiest NVLink: of all the phase's bytes there, and of one
    /// transfer's.
    struct Serialisation {
        std::array<double, 2> together{};
        std::array<double, 2> single{};
    };

    void add_latencies(LinkLoads& print, const Phase& phase, Hop network, Serialisation times) const;
    void add_load(std::uint32_t link, double bytes, const Phase::Transfer& transfer);
    void cross_nvlink(HostId from, HostId to, const Phase::Transfer& transfer);
    void spread(fabric::EndpointPair ends, double bytes, const Phase::Transfer& transfer);
    Hop cross_network(const Phase::Transfer& transfer, double slice_share);
    double on_wire(double bytes) const;

    struct Sum {
        double bytes = 0;
        /// ACKs count only where the phase has data too; elsewhere they are too few to matter.
        double acks = 0;
        const Phase::Transfer* largest = nullptr;
    };

    const Scenario& scenario_;
    const fabric::Wiring& wiring_;
    QpPlanner planner_;
    std::shared_ptr<const fabric::Routes> routes_;
    std::vector<double> capacities_;
    /// By link, for the phase at hand.
    std::vector<Sum> sums_;
    std::vector<std::uint32_t> used_;
};

}  // namespace pcclab
