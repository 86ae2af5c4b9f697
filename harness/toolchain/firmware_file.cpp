#include "toolchain/firmware_file.hpp"

#include <fmt/core.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>

#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/process.hpp"
#include "toolchain/source_tree.hpp"

namespace pcclab {
namespace {

constexpr Bytes largest_elf = 64_MiB;

std::string sha256_of(const std::string& bytes) {
    sha256_ctx context;
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
    sha256_init(&context);
    sha256_update(&context, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
    sha256_digest(&context, digest.size(), digest.data());
    std::string text;
    for (const std::uint8_t byte : digest) text += fmt::format("{:02x}", byte);
    return text;
}

/// A preset is firmware/ALGORITHM/NAME.toml.
const EmbeddedFile* find_preset(std::string_view name) {
    for (const EmbeddedFile& file : embedded_files()) {
        if (file.name.starts_with("firmware/") && file.name.ends_with(".toml") &&
            fs::path{file.name}.stem() == name) {
            return &file;
        }
    }
    return nullptr;
}

std::string compile(const fs::path& path, const FirmwareSource& source, std::vector<std::string>& notes) {
    const SourceTree tree = find_sources(path, source.includes);
    const TemporaryFolder kit;
    unpack_embedded("pcc-api/", kit.path());
    unpack_embedded("firmware/", kit.path());

    // The kit's folder has a random name, which must not reach the debugging information or the hash would
    // change.
    const char* chosen = std::getenv("PCCLAB_CC");
    std::vector<std::string> command{chosen != nullptr ? chosen : "riscv64-unknown-elf-gcc",
                                     "-ffile-prefix-map=/proc/self/cwd=.", "-o", "firmware.elf"};
    for (const fs::path& folder : tree.includes) command.push_back("-I" + folder.string());
    for (const std::string& define : source.defines) command.push_back("-D" + define);
    command.emplace_back("@pcc-api/compile.flags");
    command.insert(command.end(), tree.sources.begin(), tree.sources.end());
    const Finished compiler = run_program(command, kit.path(), {"PWD=/proc/self/cwd"});

    const std::string output = printable(trim(compiler.output));
    if (compiler.status == status_not_found) {
        throw InputError({path}, "the RISC-V compiler could not be run: " + output,
                         "install Debian's gcc-riscv64-unknown-elf, or name a compiler in PCCLAB_CC");
    }
    if (compiler.status != 0) {
        const bool uses_floats =
            output.find("undefined reference to `__") != std::string::npos &&
            (output.find("sf") != std::string::npos || output.find("df") != std::string::npos);
        throw InputError({path}, "the firmware does not compile",
                         fmt::format("mend what the compiler reports{}:\n{}",
                                     uses_floats ? " (the cores have no floating point)" : "", output));
    }
    notes.push_back(tree.describe());
    if (!output.empty()) notes.push_back("the compiler says:\n" + output);
    return read_file(kit.path() / "firmware.elf", largest_elf);
}

}  // namespace

std::vector<std::string> builtin_firmware_names() {
    std::vector<std::string> names;
    for (const EmbeddedFile& file : embedded_files()) {
        if (std::string name = fs::path{file.name}.stem(); find_preset(name) == &file) {
            names.push_back(std::move(name));
        }
    }
    std::ranges::sort(names);
    return names;
}

std::optional<std::string_view> builtin_preset(std::string_view name) {
    const EmbeddedFile* preset = find_preset(name);
    return preset == nullptr ? std::nullopt : std::optional{preset->content};
}

FirmwareFile obtain_firmware(const FirmwareSource& source) {
    FirmwareFile file{source.text};
    const fs::path path = source.base / source.text;
    const bool is_source = fs::is_directory(path) || path.extension() == ".c";
    std::string elf;
    if (const EmbeddedFile* preset = find_preset(source.text)) {
        const std::string algorithm = fs::path{preset->name}.parent_path().filename();
        elf = find_embedded("images/" + algorithm + ".elf").value();
        if (is_source) {
            file.notes.push_back(fmt::format(
                "{0} is the built-in firmware; write ./{0} for the folder of that name", source.text));
        }
    } else if (source.text.empty() || !fs::exists(path)) {
        throw InputError(
            source.origin,
            fmt::format("the firmware {} is neither built in nor a file or folder", in_quotes(source.text)),
            "give the path of a folder, a .c file or an ELF file, or " +
                suggest(source.text, builtin_firmware_names()));
    } else {
        file.name = printable(fs::canonical(path).stem().string());
        elf = is_source ? compile(path, source, file.notes) : read_file(path, largest_elf);
    }
    if ((!is_source || find_preset(source.text) != nullptr) &&
        (!source.includes.empty() || !source.defines.empty())) {
        file.notes.push_back(fmt::format("{} is already compiled, so -I and -D do nothing to it", file.name));
    }
    file.sha256 = sha256_of(elf);
    file.image = std::make_shared<const cores::Image>(cores::Image::load(std::move(elf), path));
    return file;
}

}  // namespace pcclab
