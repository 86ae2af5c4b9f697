// Estimates how long a run on packets takes, before it starts.
#pragma once

#include <chrono>

#include "scenario/scenario.hpp"

namespace pcclab {

/// This is time on the machine, and not simulated time.
using Minutes = std::chrono::duration<double, std::chrono::minutes::period>;

/// Past this, the user is told of the hybrid back end.
inline constexpr Minutes long_run{10};

/// Returns the simulated seconds that the job takes at least, for its bytes or for its computation.
double least_time_s(const Scenario& scenario, const Job& job);

/// Returns about how many data packets cross the network, whatever the scenario's back end is.
double data_packets_of(const Scenario& scenario);

/// The estimate is for two cores. It does not measure the machine, so that no choice that rests on it varies.
Minutes time_on_packets(const Scenario& scenario);

/// Returns a note for a scenario that will take long on the packet back end.
std::optional<std::string> long_run_note(const Scenario& scenario);

}  // namespace pcclab
