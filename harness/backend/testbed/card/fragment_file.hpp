// The scenario fragments that `testbed snapshot` and `testbed calibrate` write.
#pragma once

#include <string>
#include <vector>

#include "document/value.hpp"

namespace pcclab {

/// Returns the fragment as TOML, with `remarks` as comments above it.
std::string fragment_file_text(const Value& fragment, const std::vector<std::string>& remarks);

}  // namespace pcclab
