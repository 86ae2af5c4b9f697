// For the two files that call libibverbs.
#pragma once

#include <infiniband/verbs.h>

#include <cstring>
#include <memory>

#include "support/error.hpp"

namespace pcclab {

template <auto Destroy>
struct DestroyedBy {
    template <class T>
    void operator()(T* object) const {
        Destroy(object);
    }
};

template <class T, auto Destroy>
using VerbsHandle = std::unique_ptr<T, DestroyedBy<Destroy>>;

/// Throws the InputError for errno. `action` follows "cannot".
[[noreturn]] inline void fail_verb(const std::string& action, std::string_view cure) {
    throw InputError({}, "cannot " + action + ": " + std::strerror(errno), cure);
}

/// A sender waits for ever for a receive to be posted, since a peer that has gone is noticed otherwise.
inline constexpr std::uint8_t endless_rnr_retries = 7;

}  // namespace pcclab
