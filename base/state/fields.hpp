// Visits the members of a plain struct, so that one which is added later cannot be left out of its state.
#pragma once

#include <cstddef>
#include <utility>

namespace pcclab {

inline constexpr std::size_t most_fields = 24;

template <std::size_t>
struct AnyField {
    template <class T>
    operator T() const;
};

template <class T, std::size_t... places>
constexpr bool takes_fields(std::index_sequence<places...> /*places*/) {
    return requires {
        T{AnyField<places>{}...};
    };
}

/// A struct has as many members as the longest list that initialises it.
template <class T, std::size_t count = 0>
constexpr std::size_t count_fields() {
    if constexpr (takes_fields<T>(std::make_index_sequence<count + 1>{})) {
        return count_fields<T, count + 1>();
    } else {
        return count;
    }
}

#define PCCLAB_VISIT_FIELDS(number, ...) \
    if constexpr (count == (number)) {   \
        auto& [__VA_ARGS__] = item;      \
        visit(__VA_ARGS__);              \
    }

/// Calls `visit` once, with all of them. Each must have a default value.
template <class T, class Visit>
// NOLINTNEXTLINE(misc-no-recursion,readability-function-cognitive-complexity)
void visit_fields(T& item, Visit& visit) {
    constexpr std::size_t count = count_fields<T>();
    static_assert(count >= 1 && count <= most_fields, "give this struct a list_state() of its own");
    PCCLAB_VISIT_FIELDS(1, a)
    PCCLAB_VISIT_FIELDS(2, a, b)
    PCCLAB_VISIT_FIELDS(3, a, b, c)
    PCCLAB_VISIT_FIELDS(4, a, b, c, d)
    PCCLAB_VISIT_FIELDS(5, a, b, c, d, e)
    PCCLAB_VISIT_FIELDS(6, a, b, c, d, e, f)
    PCCLAB_VISIT_FIELDS(7, a, b, c, d, e, f, g)
    PCCLAB_VISIT_FIELDS(8, a, b, c, d, e, f, g, h)
    PCCLAB_VISIT_FIELDS(9, a, b, c, d, e, f, g, h, i)
    PCCLAB_VISIT_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
    PCCLAB_VISIT_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
    PCCLAB_VISIT_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
    PCCLAB_VISIT_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
    PCCLAB_VISIT_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
    PCCLAB_VISIT_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
    PCCLAB_VISIT_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
    PCCLAB_VISIT_FIELDS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
    PCCLAB_VISIT_FIELDS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
    PCCLAB_VISIT_FIELDS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
    PCCLAB_VISIT_FIELDS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
    PCCLAB_VISIT_FIELDS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
    PCCLAB_VISIT_FIELDS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
    PCCLAB_VISIT_FIELDS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
    PCCLAB_VISIT_FIELDS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
}

#undef PCCLAB_VISIT_FIELDS

}  // namespace pcclab
