#include "backend/backend.hpp"

#include "backend/flow/flow_backend.hpp"
#include "backend/testbed/control/testbed_backend.hpp"

namespace pcclab {

RunRecord run_scenario(const Scenario& scenario, const PacketOptions& options) {
    if (scenario.backend == Backend::verbs)
        return run_on_testbed(scenario, options.progress, options.watcher);
    return scenario.backend == Backend::flow ? run_flows(scenario, options.progress, options.watcher)
                                             : run_packets(scenario, options);
}

}  // namespace pcclab
