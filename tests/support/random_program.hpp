// Random RISC-V programs, for comparing the engines with each other and with QEMU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pcclab::test {

/// Assembly that puts corner values through every standard instruction but ebreak. It comes in steps: a few
/// instructions that use each other's results at once, and then a checksum of those, which is logged in RAM.
///
/// Its first instruction starts a function whose argument says how often to go through the steps. As a Linux
/// program it does the same, and writes its RAM to standard output.
struct RandomProgram {
    static constexpr std::size_t step_count = 2000;
    /// These are the log's offset in RAM, and the size of RAM.
    static constexpr std::size_t log = 0x2200;
    static constexpr std::size_t ram_size = log + 8 * step_count;

    /// With `fixed_point`, our own three instructions are among them.
    RandomProgram(std::uint64_t seed, std::uint32_t passes, bool fixed_point = false);

    std::string text;
    std::vector<std::string> steps;
};

}  // namespace pcclab::test
