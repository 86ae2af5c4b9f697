// Names the objects of a scenario that a run's state points to.
#pragma once

#include "scenario/scenario.hpp"
#include "state/names.hpp"

namespace pcclab {

/// A branch's scenario gives each object of the original the same name.
Names names_of(const Scenario& scenario);

}  // namespace pcclab
