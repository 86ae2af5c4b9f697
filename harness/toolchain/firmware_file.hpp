// Finds or compiles the ELF file of the firmware that a user names.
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
    /// The folder that a relative path starts from.
    fs::path base;
    Origin origin;
    /// These two apply only to sources.
    std::vector<fs::path> includes;
    std::vector<std::string> defines;
    /// The debugger and the coverage see the checked build, which is less optimised.
    bool debug = false;
    /// If this is set, firmware for the other role is refused.
    std::optional<FirmwareRole> role;
    /// The checked build runs beside the optimised one, if the firmware has it. `debug` implies this.
    bool check = true;
};

struct FirmwareFile {
    /// Returns the build that the debugger and the coverage see.
    const std::shared_ptr<const cores::Image>& debugged_image() const {
        return debug ? image->checked : image;
    }

    std::string name;
    std::shared_ptr<const cores::Image> image;
    std::string sha256;
    /// The notes say what was compiled, and hold the compiler's warnings.
    std::vector<std::string> notes;
    /// Debugging was asked for, and the image has a checked build.
    bool debug = false;
};

std::vector<std::string> builtin_firmware_names();
/// Returns those that run on RoCE.
std::vector<std::string> builtin_roce_firmware_names();
/// Returns the scenario fragment that a built-in name stands for.
std::optional<std::string_view> builtin_preset(std::string_view name);
/// Returns a built-in preset, a folder's preset.toml, or the preset that an ELF file keeps. Throws
/// InputError.
std::optional<std::string> firmware_preset(const std::string& text, const fs::path& base = {});
/// Returns the folder under firmware/ that holds a built-in firmware's sources.
std::optional<std::string> builtin_algorithm(std::string_view name);

/// After this call, the process compiles the same sources and options only once, so that the runs of a sweep
/// share one build, whatever is edited meanwhile.
void compile_each_firmware_once();

/// By default, sources are compiled afresh each time, so a stale binary cannot run. Throws InputError.
FirmwareFile obtain_firmware(const FirmwareRequest& source);

}  // namespace pcclab
