// The scenario keys that choose the cores' engine.
#pragma once

#include "document/section.hpp"
#include "scenario/core_choice.hpp"

namespace pcclab {

/// Reads `core` and `core_hosts`. Throws InputError.
CoreChoice read_core_choice(Section& top, const fabric::Topology& topology);

}  // namespace pcclab
