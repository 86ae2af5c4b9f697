#include "toolchain/firmware_file.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <map>

#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/input_file.hpp"
#include "system/process.hpp"
#include "system/sha256.hpp"
#include "toolchain/elf_preset.hpp"
#include "toolchain/elf_section.hpp"

namespace pcclab {
namespace {

constexpr Bytes largest_elf = 64_MiB;

/// Returns the wanted limit, or this process's own if that is lower, since a child cannot raise it.
rlim_t at_most(decltype(RLIMIT_DATA) resource, Bytes wanted) {
    rlimit own{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &own);
    return std::min<rlim_t>(own.rlim_cur, wanted.count());
}

struct CompiledFirmware {
    std::string elf;
    std::vector<std::string> notes;
};

/// The builds so far, by their sources and options. It exists once compile_each_firmware_once() is called.
std::optional<std::map<std::string, CompiledFirmware>> compiled;

std::optional<std::string_view> image_for(const EmbeddedFile& preset) {
    return find_embedded("images/" + fs::path{preset.name}.parent_path().filename().string() + ".elf");
}

/// A preset is firmware/ALGORITHM/NAME.toml.
bool is_preset(const EmbeddedFile& file) {
    return file.name.starts_with("firmware/") && file.name.ends_with(".toml") && image_for(file);
}

const EmbeddedFile* find_preset(std::string_view name) {
    for (const EmbeddedFile& file : embedded_files()) {
        if (is_preset(file) && fs::path{file.name}.stem() == name) return &file;
    }
    return nullptr;
}

constexpr const char* default_compiler = "riscv64-unknown-elf-gcc";

std::string compiler_name() {
    const char* chosen = std::getenv("PCCLAB_CC");
    return chosen != nullptr && *chosen != '\0' ? chosen : default_compiler;
}

bool compiler_is_clang() {
    return fs::path{compiler_name()}.filename().string().find("clang") != std::string::npos;
}

/// Finds libgcc, which has helpers such as soft floating point. For our extensions GCC itself would pick a
/// build for another ABI. Debian's clang has no such library for RISC-V, so it gets GCC's.
std::optional<std::string> support_library(const fs::path& folder) {
    const ProgramOutput asked = run_program({compiler_is_clang() ? default_compiler : compiler_name(),
                                             "-march=rv64imac", "-mabi=lp64", "-print-libgcc-file-name"},
                                            folder);
    const std::string path{trim(asked.output)};
    return asked.status == 0 && fs::is_regular_file(path) ? std::optional{path} : std::nullopt;
}

/// Returns the command that compiles the tree to firmware.elf, in a folder that holds pcclab's own sources.
std::vector<std::string> compiler_command(const SourceTree& tree, const FirmwareRequest& source,
                                          const fs::path& kit) {
    // A source can keep a compiler busy for ever, or fill memory.
    std::vector<std::string> command{"timeout",
                                     "60",
                                     "prlimit",
                                     fmt::format("--data={}", at_most(RLIMIT_DATA, 2_GB)),
                                     fmt::format("--fsize={}", at_most(RLIMIT_FSIZE, 500_MB)),
                                     compiler_name()};
    // The kit's folder has a random name, which must not reach the debugging information or the hash would
    // change.
    command.insert(command.end(), {"-ffile-prefix-map=/proc/self/cwd=.", "-o", "firmware.elf"});
    for (const fs::path& folder : tree.includes) command.push_back("-I" + folder.string());
    for (const std::string& define : source.defines) command.push_back("-D" + define);
    command.emplace_back("@pcc-api/compile.flags");
    command.emplace_back(compiler_is_clang() ? "@pcc-api/clang.flags" : "@pcc-api/gcc.flags");
    if (tree.role == FirmwareRole::notification_point) {
        command.insert(command.end(),
                       {"-DPCCLAB_NOTIFICATION_POINT", "pcc-api/runtime/notification_point.c"});
    }
    command.insert(command.end(), tree.sources.begin(), tree.sources.end());
    if (const auto library = support_library(kit)) command.push_back(*library);
    return command;
}

ProgramOutput run_compiler(const std::vector<std::string>& command, const fs::path& kit) {
    constexpr std::size_t longest_output = 20'000;
    ProgramOutput compiler = run_program(command, kit, {"PWD=/proc/self/cwd"});
    compiler.output = printable(trim(compiler.output).substr(0, longest_output));
    return compiler;
}

/// Compiles the sources again, with tests for undefined behaviour, and puts that file inside `elf`. So the
/// tests go wherever the firmware does, into a result or to a colleague.
void add_checked_build(std::string& elf, std::vector<std::string> command, const fs::path& kit,
                       std::vector<std::string>& notes) {
    // The support library stays last, since a linker takes from it only what is missing by then.
    command.insert(command.end() - 1, {"@pcc-api/checked.flags", "-w"});
    if (compiler_is_clang()) command.emplace_back("-fno-sanitize-link-runtime");
    if (const ProgramOutput compiler = run_compiler(command, kit); compiler.status != 0) {
        notes.push_back(
            "the firmware compiles only when it is optimised, so it is not checked for undefined "
            "behaviour:\n" +
            compiler.output);
        return;
    }
    add_section(elf, cores::checked_section, read_file(kit / "firmware.elf", largest_elf));
}

std::string compile(const fs::path& path, const FirmwareRequest& source, std::vector<std::string>& notes) {
    constexpr int status_timed_out = 124;
    const SourceTree tree = find_sources(path, source.includes, source.role);
    const TemporaryFolder kit;
    unpack_embedded("pcc-api/", kit.path());
    unpack_embedded("firmware/", kit.path());
    const std::vector<std::string> command = compiler_command(tree, source, kit.path());
    const ProgramOutput compiler = run_compiler(command, kit.path());
    const std::string& output = compiler.output;
    if (compiler.status == status_not_found) {
        throw InputError(
            {path}, "the RISC-V compiler could not be run: " + output,
            "install Debian's gcc-riscv64-unknown-elf, or install clang and lld and set PCCLAB_CC=clang");
    }
    if (compiler.status == status_timed_out) {
        throw InputError({path}, "the compiler did not finish in a minute",
                         "look for an #include of something that is not an ordinary file");
    }
    if (compiler.status != 0) {
        throw InputError({path}, "the firmware does not compile",
                         "mend what the compiler reports:\n" + output);
    }
    notes.push_back(tree.describe());
    if (!output.empty()) notes.push_back("the compiler says:\n" + output);
    std::string elf = read_file(kit.path() / "firmware.elf", largest_elf);
    if (tree.role == FirmwareRole::reaction_point) add_checked_build(elf, command, kit.path(), notes);
    return elf;
}

std::string build(const fs::path& path, const FirmwareRequest& source, std::vector<std::string>& notes) {
    if (!compiled) return compile(path, source, notes);
    std::vector<std::string> key{fs::canonical(path),
                                 source.role == FirmwareRole::notification_point ? "np" : ""};
    for (const fs::path& folder : source.includes) key.push_back("-I" + fs::absolute(folder).string());
    key.insert(key.end(), source.defines.begin(), source.defines.end());
    auto& [elf, said] = (*compiled)[join(key, "\n")];
    if (elf.empty()) elf = compile(path, source, said);
    notes.insert(notes.end(), said.begin(), said.end());
    return elf;
}

void check_image(const cores::Image& image, const FirmwareRequest& source, const fs::path& path) {
    if (source.role == FirmwareRole::reaction_point && image.is_notification_point()) {
        throw InputError({path}, "this is a notification point's program, and handles no events",
                         "give it as firmware.np.source, beside a reaction point's firmware");
    }
    if (source.role == FirmwareRole::notification_point && !image.is_notification_point()) {
        throw InputError({path}, "this is not a notification point's program",
                         "name one that defines doca_pcc_dev_np_user_packet_handler");
    }
}

/// Says what the tools cannot do with this file, and what `debug` does to it.
void add_debugging_notes(FirmwareFile& file, const FirmwareRequest& source) {
    if (file.image->symbols.empty() || !file.image->has_debug_information) {
        file.notes.push_back(fmt::format(
            "{} is stripped, so faults cannot name a source line, --watch knows only its results, and "
            "recordings lack its globals; `pcclab firmware build SOURCE -o FILE.elf` writes a whole file",
            file.name));
    }
    if (file.debug) {
        file.notes.push_back(fmt::format(
            "gdb and coverage see the checked build of {}, and the figures are its optimised build's",
            file.name));
    } else if (source.debug) {
        file.notes.push_back(fmt::format(
            "{} is already compiled with no checked build, so debug does nothing to it", file.name));
    }
}

/// A pipe has no name to tell by.
bool is_c_file(const fs::path& path) {
    return is_pipe(path) ? !read_file(path, largest_elf).starts_with("\177ELF") : path.extension() == ".c";
}

}  // namespace

std::vector<std::string> builtin_firmware_names() {
    std::vector<std::string> names;
    for (const EmbeddedFile& file : embedded_files()) {
        if (is_preset(file)) names.push_back(fs::path{file.name}.stem());
    }
    std::ranges::sort(names);
    return names;
}

std::vector<std::string> builtin_roce_firmware_names() {
    std::vector<std::string> names = builtin_firmware_names();
    std::erase_if(names, [](const std::string& name) {
        return cores::Image::load(std::string{image_for(*find_preset(name)).value()}, name)
            .has(PCCLAB_NEEDS_UET);
    });
    return names;
}

std::optional<std::string_view> builtin_preset(std::string_view name) {
    const EmbeddedFile* preset = find_preset(name);
    return preset == nullptr ? std::nullopt : std::optional{preset->content};
}

std::optional<std::string> firmware_preset(const std::string& text, const fs::path& base) {
    if (const auto preset = builtin_preset(text)) return std::string{*preset};
    const fs::path path = base / text;
    std::error_code unreadable;
    if (text.empty()) return std::nullopt;
    if (fs::is_regular_file(path / "preset.toml", unreadable)) return read_text(path / "preset.toml", 1_MiB);
    if (!is_input_file(path) || is_c_file(path)) return std::nullopt;
    return preset_of(cores::Image::load(read_file(path, largest_elf), path), path);
}

std::optional<std::string> builtin_algorithm(std::string_view name) {
    const EmbeddedFile* preset = find_preset(name);
    return preset == nullptr ? std::nullopt
                             : std::optional{fs::path{preset->name}.parent_path().filename().string()};
}

void compile_each_firmware_once() {
    if (!compiled) compiled.emplace();
}

FirmwareFile obtain_firmware(const FirmwareRequest& source) {
    FirmwareFile file{source.text};
    const fs::path path = source.base / source.text;
    const bool is_source = fs::is_directory(path) || is_c_file(path);
    std::string elf;
    if (const EmbeddedFile* preset = find_preset(source.text)) {
        elf = image_for(*preset).value();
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
    } else if (is_pipe(path)) {
        file.name = "piped";
        elf = read_file(path, largest_elf);
        if (is_source) {
            const TemporaryFolder folder;
            write_file(folder.path() / "piped.c", elf);
            elf = build(folder.path() / "piped.c", source, file.notes);
        }
    } else {
        file.name = printable(fs::canonical(path).stem().string());
        elf = is_source ? build(path, source, file.notes) : read_file(path, largest_elf);
    }
    if (is_source || find_preset(source.text) != nullptr)
        elf =
            with_preset(std::move(elf), firmware_preset(source.text, source.base).value_or(""), source.text);
    if ((!is_source || find_preset(source.text) != nullptr) &&
        (!source.includes.empty() || !source.defines.empty())) {
        file.notes.push_back(fmt::format("{} is already compiled, so -I and -D do nothing to it", file.name));
    }
    file.sha256 = sha256_of(elf);
    cores::Image image = cores::Image::load(std::move(elf), path);
    check_image(image, source, path);
    if (!source.check && !source.debug) image.checked = nullptr;
    file.debug = source.debug && image.checked;
    file.image = std::make_shared<const cores::Image>(std::move(image));
    add_debugging_notes(file, source);
    return file;
}

}  // namespace pcclab
