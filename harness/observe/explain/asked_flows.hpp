// Finds the QPs that a question about a flow means, without running the scenario.
#pragma once

#include "results/run_record.hpp"
#include "scenario/selection.hpp"

namespace pcclab {

struct AskedQp {
    bool is(const FlowRecord& flow) const {
        return std::tie(flow.job, flow.id, flow.from, flow.to, flow.qp) ==
               std::tie(connection.job, connection.id, connection.from, connection.to, qp);
    }

    Connection connection;
    std::uint32_t qp;
    fabric::QpSpec spec;
};

struct NarrowedFlows {
    FlowSelection likeliest;
    std::size_t matches;
};

/// Where too many flows match to follow them all, this chooses by the result's flows.csv those that were
/// under way at the time and lost most. Otherwise it returns nothing.
std::optional<NarrowedFlows> narrow_by_result(const Scenario& scenario, const FlowSelection& selection,
                                              const fs::path& folder, Time at);

/// Returns the first of the QPs across the network that match. Throws InputError, which names the nearest
/// flow, if there is none.
std::vector<AskedQp> find_asked_qps(const Scenario& scenario, const FlowSelection& selection,
                                    const Origin& origin);

}  // namespace pcclab
