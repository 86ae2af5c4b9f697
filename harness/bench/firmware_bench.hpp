#pragma once

#include <string>

#include "results/json.hpp"

namespace pcclab {

/// The cost of one event to a built-in firmware, as it is run and when it is interpreted.
Json bench_firmware(const std::string& name, int repeat);

}  // namespace pcclab
