// Works out what a job asks of a fabric, and the least time that it can take, without running it.
#pragma once

#include "analysis/cuts.hpp"
#include "workload/placement.hpp"

namespace pcclab {

/// Lays jobs' traffic over the cuts of a fabric that are quick to find.
class LoadMeter {
public:
    explicit LoadMeter(const fabric::Routes& routes)
        : routes_(routes),
          graph_(routes.wiring(), fabric::CapacityGraph::Parts::network),
          cuts_(quick_cuts(graph_)) {}

    JobLoad measure(const Job& job) const;

private:
    const fabric::Routes& routes_;
    fabric::CapacityGraph graph_;
    std::vector<fabric::Partition> cuts_;
};

/// Returns "host 3" or "hosts 0-7", by the ids that people know the hosts by.
std::string hosts_text(const fabric::Topology& topology, std::vector<HostId> hosts);

}  // namespace pcclab
