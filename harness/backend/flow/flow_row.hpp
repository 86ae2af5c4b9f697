// The flow back end's row in the table of back ends.
#pragma once

#include "scenario/backend_row.hpp"

namespace pcclab {

Backend flow_row();

}  // namespace pcclab
