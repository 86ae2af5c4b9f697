#pragma once

#include <optional>
#include <vector>

#include "engine/program.hpp"

namespace pcclab::cores {

/// Machine code that may lie anywhere. It starts with the function that Translation enters by.
struct HostCode {
    std::vector<std::uint8_t> bytes;
    /// Where each of the program's compiled Ops starts.
    std::vector<std::uint32_t> entries;
};

/// Nothing if this host could not run it.
std::optional<HostCode> translate_to_x86(const Program& program);

}  // namespace pcclab::cores
