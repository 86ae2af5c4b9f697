// Owning handles and error reporting for the files that call libibverbs and librdmacm.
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

/// Throws an InputError for errno. `action` is worded to follow "cannot".
[[noreturn]] inline void fail_verb(const std::string& action, std::string_view hint) {
    throw InputError({}, "cannot " + action + ": " + std::strerror(errno), hint);
}

/// This RNR retry count means for ever. That is safe, since the coordinator notices a peer that has gone.
inline constexpr std::uint8_t endless_rnr_retries = 7;

}  // namespace pcclab
