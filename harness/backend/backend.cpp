#include "backend/backend.hpp"

#include <array>

#include "backend/flow/flow_row.hpp"
#include "backend/hybrid/hybrid_row.hpp"
#include "backend/packet/packet_row.hpp"
#include "backend/testbed/verbs_row.hpp"

namespace pcclab {

std::span<const Backend> backends() {
    static const std::array table{packet_row(), hybrid_row(), flow_row(), verbs_row()};
    return table;
}

RunRecord run_scenario(const Scenario& scenario, const RunOptions& options) {
    return scenario.backend->run(scenario, options);
}

}  // namespace pcclab
