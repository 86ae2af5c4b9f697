#pragma once

#include <cstddef>
#include <cstdint>

namespace pcclab::fabric {

/// How a run's windows are worked through. None of it changes a result, and the tests hold it to that.
struct ThreadOptions {
    std::uint32_t threads = 1;
    /// A window is left to one thread unless the last one filled this many parcels. Below that, handing it
    /// out costs more than it saves.
    std::size_t least_shared = 96;
    /// Each thread takes its devices in the opposite order.
    bool backwards = false;
};

}  // namespace pcclab::fabric
