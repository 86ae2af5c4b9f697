// Helpers for the figures of a summary, which are null where nothing was measured.
#pragma once

#include <nlohmann/json.hpp>

#include "document/if_known.hpp"
#include "results/json.hpp"

namespace pcclab {

template <class T>
Json or_null(const std::optional<T>& value) {
    return value ? Json(*value) : Json(nullptr);
}

/// Makes every figure null, in a table of which a back end can measure nothing.
inline void blank_figures(Json& table) {
    for (Json& figure : table) {
        if (!figure.is_object()) figure = nullptr;
        for (Json& part : figure) part = nullptr;
    }
}

}  // namespace pcclab
