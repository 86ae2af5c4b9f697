// Adds pcclab's own sections to a linked ELF file.
#pragma once

#include <string>
#include <string_view>

namespace pcclab {

/// The section is not loaded, so it changes nothing that the firmware does.
void add_section(std::string& elf, std::string_view name, const std::string& content);

}  // namespace pcclab
