#pragma once

#include "scenario/keys.hpp"

namespace pcclab {

/// Comes after the other tables. A simulation checks [testbed] too, so that one file serves both.
void read_testbed(Section& top, Scenario& scenario);

}  // namespace pcclab
