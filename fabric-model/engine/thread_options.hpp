// How a run's windows are shared among threads.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pcclab::fabric {

/// No option changes a result, and the tests check that.
struct ThreadOptions {
    std::uint32_t threads = 1;
    /// A window runs on one thread unless the last one filled this many blocks of packets, or it has as
    /// much other work. Below that, sharing it costs more than it saves.
    std::size_t min_blocks_to_share = 96;
    /// Each thread takes its devices in the opposite order.
    bool backwards = false;
};

}  // namespace pcclab::fabric
