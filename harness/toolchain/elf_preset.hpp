// Firmware keeps its preset in a section of its ELF file, so that the file runs as its sources do. A
// stranger's file must not choose hosts, files or commands, so only nic, switch and firmware.params are kept,
// or read.
#pragma once

#include <string>
#include <vector>

#include "elf/image.hpp"
#include "system/files.hpp"

namespace pcclab {

/// Adds those tables of the preset to `elf`, which is as the linker wrote it. Throws InputError if the preset
/// is not TOML.
std::string with_preset(std::string elf, const std::string& preset, const std::string& name);

/// Returns the keys of this firmware's preset that its ELF file does not keep.
std::vector<std::string> keys_left_out_of_elf(const std::string& source);

/// Returns the TOML that the file keeps. Throws InputError if it has any other table.
std::string preset_of(const cores::Image& image, const fs::path& path);

}  // namespace pcclab
