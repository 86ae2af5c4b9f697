// A model's shape, given by hand as a table of keys.
#pragma once

#include "document/section.hpp"
#include "workload/training/model.hpp"

namespace pcclab {

/// Throws InputError.
TransformerModel read_shape(Section keys);

}  // namespace pcclab
