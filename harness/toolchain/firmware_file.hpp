// From what a user names as firmware to an ELF file.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "elf/image.hpp"
#include "support/error.hpp"
#include "toolchain/source_tree.hpp"

namespace pcclab {

struct FirmwareRequest {
    /// A built-in firmware's name, a folder of sources, a .c file or an ELF file.
    std::string text;
    /// What a relative path counts from.
    fs::path base;
    Origin origin;
    /// For sources only.
    std::vector<fs::path> includes;
    std::vector<std::string> defines;
    /// Optimised less, so that a debugger sees every variable.
    bool debug = false;
    /// What it must be, if that matters.
    std::optional<Role> role;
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
/// That, the preset.toml of a folder of sources, or what an ELF file keeps of either. Throws InputError.
std::optional<std::string> firmware_preset(const std::string& text, const fs::path& base = {});
/// The folder under firmware/ of a built-in name.
std::optional<std::string> builtin_algorithm(std::string_view name);

/// From now on, this process compiles the same sources and options only once, so that the runs of a sweep
/// share one build, whatever is edited meanwhile.
void compile_each_firmware_once();

/// Sources are compiled afresh each time, so a stale binary cannot run. Throws InputError.
FirmwareFile obtain_firmware(const FirmwareRequest& source);

}  // namespace pcclab
