// The pieces of a summary.
#pragma once

#include <nlohmann/json.hpp>

#include "results/json.hpp"

namespace pcclab {

/// A figure with nothing to measure is null.
template <class T>
Json if_known(bool known, T value) {
    return known ? Json(value) : Json(nullptr);
}

template <class T>
Json or_null(const std::optional<T>& value) {
    return value ? Json(*value) : Json(nullptr);
}

}  // namespace pcclab
