// The translator from decoded RISC-V to x86-64.
#pragma once

#include <optional>
#include <vector>

#include "engine/program.hpp"

namespace pcclab::cores {

/// Position-independent machine code. It starts with the function through which Translation enters it.
struct HostCode {
    std::vector<std::uint8_t> bytes;
    /// The offset at which each of the program's compiled Ops starts.
    std::vector<std::uint32_t> entries;
};

/// Returns nothing if this host could not run the code.
std::optional<HostCode> translate_to_x86(const DecodedProgram& program);

}  // namespace pcclab::cores
