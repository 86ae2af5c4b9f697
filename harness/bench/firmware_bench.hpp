// The benchmark of firmware handlers.
#pragma once

#include <string>

#include "results/json.hpp"

namespace pcclab {

/// Measures the cost of one event to a built-in firmware, on the default engine and on the interpreter.
Json bench_firmware(const std::string& name, int repeat);

}  // namespace pcclab
