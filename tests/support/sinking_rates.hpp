// A scenario whose firmware is slow to come to rest.
#pragma once

#include <fmt/core.h>

#include "support/workspace.hpp"

namespace pcclab::test {

/// Writes firmware that takes `step` off the rate at each event, down to this percentage of the line's, and
/// returns its path.
inline std::string sinking_firmware(const Workspace& here, int step, int least_percent) {
    const std::string handler = fmt::format(R"(
        uint32_t* fall = (uint32_t*)context;
        if (*fall < DOCA_PCC_DEV_MAX_RATE / 100 * {}) *fall += {};
        results->rate -= *fall;)",
                                            100 - least_percent, step);
    return here.write("sinking.c", firmware_source(handler)).string();
}

/// Returns four like AlltoAlls, whose rates sink for over a thousand runs.
inline std::string alltoalls_under_sinking_rates(const Workspace& here, int least_percent) {
    std::string toml = fmt::format("topology = {{ kind = 'star', hosts = 16 }}\nfirmware.source = '{}'\n",
                                   sinking_firmware(here, 150, least_percent));
    for (int first = 0; first < 16; first += 4) {
        toml +=
            fmt::format("[[job]]\nkind = 'alltoall'\nranks = '{}-{}'\nsize = '256KB'\niterations = 2000\n",
                        first, first + 3);
    }
    return toml;
}

}  // namespace pcclab::test
