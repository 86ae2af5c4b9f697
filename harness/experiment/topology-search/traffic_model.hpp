// A quick estimate of how long training traffic takes on a fabric.
#pragma once

#include "routing/routes.hpp"
#include "workload/collective/phases.hpp"

namespace pcclab {

/// How long a training job's kinds of traffic take on a fabric, with 1 GB at each GPU.
struct TrafficTimes {
    /// The time of every data-parallel group's halving-doubling AllReduce.
    double dp_s = 0;
    /// The time of each GPU's sends to the pipeline stages before and after its own.
    double pp_s = 0;
    /// The time of both of those at once.
    double mixed_s = 0;
    /// The time of an AlltoAll with PXN in each group of up to 256 GPUs.
    double ep_s = 0;
};

/// ATOP's patterns, for fabrics of one number of GPUs and one size of server. A server is a tensor-parallel
/// group, and the times are means over pipelines of 4, 8 and 16 stages. As in the flow back end, QPs are
/// hashed onto the routes, and a phase moves at the pace of its fullest link.
class TrafficModel {
public:
    explicit TrafficModel(const fabric::Topology& topology);

    bool fits(const fabric::Topology& topology) const {
        return hosts_ == topology.hosts && gpus_per_server_ == topology.gpus_per_server;
    }
    /// A time is infinite if some of its GPUs have no path.
    TrafficTimes time_on(const fabric::Routes& routes) const;

private:
    using Transfers = std::vector<CollectivePhase::Transfer>;

    struct TrainingLayout {
        std::vector<Transfers> dp_phases;
        Transfers pp;
    };

    TrainingLayout lay_out(const fabric::Topology& topology, std::uint32_t stages) const;

    std::uint32_t hosts_;
    std::uint32_t gpus_per_server_;
    std::vector<TrainingLayout> layouts_;
    Transfers ep_;
};

}  // namespace pcclab
