// Writing a figure that may be unknown into a summary.
#pragma once

#include <nlohmann/json.hpp>

namespace pcclab {

/// A figure with nothing to measure is null.
template <class T>
nlohmann::ordered_json if_known(bool known, T value) {
    return known ? nlohmann::ordered_json(value) : nlohmann::ordered_json(nullptr);
}

}  // namespace pcclab
