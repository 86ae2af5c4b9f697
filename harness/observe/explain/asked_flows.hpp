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

/// Returns the first of the QPs across the network that match. Throws InputError, which names the nearest
/// flow, if there is none.
std::vector<AskedQp> find_asked_qps(const Scenario& scenario, const FlowSelection& selection,
                                    const Origin& origin);

}  // namespace pcclab
