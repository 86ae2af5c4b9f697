#pragma once

#include <string>
#include <vector>

#include "engine/memory.hpp"

namespace pcclab::cores {

/// What is not known stays empty.
struct SourcePlace {
    std::string function;
    std::string file;
    int line = 0;
};

/// Where `pc` is in the source: the innermost function first, then each one that it was inlined into.
/// Empty for a stripped file.
std::vector<SourcePlace> locate(const std::string& elf_file, Address pc);

}  // namespace pcclab::cores
