// From what a user names as firmware to an ELF file.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "elf/image.hpp"
#include "support/error.hpp"
#include "system/files.hpp"

namespace pcclab {

struct FirmwareSource {
    /// A built-in firmware's name, a folder of sources, a .c file or an ELF file.
    std::string text;
    /// What a relative path counts from.
    fs::path base;
    Origin origin;
    /// For sources only.
    std::vector<fs::path> includes;
    std::vector<std::string> defines;
};

struct FirmwareFile {
    std::string name;
    std::shared_ptr<const cores::Image> image;
    std::string sha256;
    /// What was compiled, and the compiler's warnings.
    std::vector<std::string> notes;
};

std::vector<std::string> builtin_firmware_names();
/// The scenario fragment that a built-in name stands for.
std::optional<std::string_view> builtin_preset(std::string_view name);

/// Sources are compiled afresh each time, so a stale binary cannot run. Throws InputError.
FirmwareFile obtain_firmware(const FirmwareSource& source);

}  // namespace pcclab
