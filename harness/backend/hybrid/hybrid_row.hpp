// The hybrid back end's row in the table of back ends.
#pragma once

#include "scenario/backend_row.hpp"

namespace pcclab {

Backend hybrid_row();

}  // namespace pcclab
