// The parts of a random scenario, for properties that rapidcheck tests.
#pragma once

#include <string>
#include <vector>

#include "support/workspace.hpp"

namespace pcclab::test {

int between(int least, int most);
std::string one_of(const std::vector<std::string>& choices);

struct TopologyText {
    int hosts;
    std::string toml;
};

TopologyText any_topology();
/// Returns a few jobs of flows and collectives.
std::string any_jobs();
std::string any_devices(const std::vector<std::string>& flow_controls);
/// Returns the settings of the UET transport, with queues that are often short enough to overflow.
std::string any_uet_devices();
std::string any_faults(int hosts, bool may_last);

/// Returns a whole scenario of 16 hosts, with either transport, faults, and a job of this kind among others.
/// The files that it names go into `here`.
std::string any_scenario_with(std::string_view job_kind, const Workspace& here);

}  // namespace pcclab::test
