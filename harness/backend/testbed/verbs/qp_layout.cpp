#include "backend/testbed/verbs/qp_layout.hpp"

#include <set>
#include <tuple>

#include "backend/testbed/common/testbed_choice.hpp"

namespace pcclab {

std::vector<PlannedQp> plan_qps(const Scenario& scenario, HostId rank) {
    std::vector<PlannedQp> qps;
    std::set<std::tuple<std::uint32_t, HostId, HostId, std::uint32_t>> known;
    std::map<std::tuple<HostId, HostId, fabric::Priority>, std::uint32_t> pools;
    for (const auto& job : scenario.jobs) {
        job->demand([&](const Connection& connection, Bytes /*size*/) {
            const bool sends = connection.from == rank;
            if (!sends && connection.to != rank) return;
            if (connection.one_sided) {
                std::uint32_t& count = pools[{connection.from, connection.to, connection.priority}];
                if (count < scenario.testbed->flow_qps) qps.push_back({connection, count++, sends});
            } else if (known.insert({connection.job, connection.from, connection.to, connection.id}).second) {
                for (std::uint32_t index = 0; index < connection.qps; ++index)
                    qps.push_back({connection, index, sends});
            }
        });
    }
    return qps;
}

}  // namespace pcclab
