#include "devtools/project_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "document/toml_text.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

using Files = std::map<std::string, std::string>;

std::vector<std::string> write_all(const fs::path& folder, const Files& files) {
    if (folder.empty() || (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))) {
        throw InputError({folder}, "this exists already", "name a new or empty folder");
    }
    std::vector<std::string> names;
    try {
        for (const auto& [name, content] : files) write_file(folder / names.emplace_back(name), content);
    } catch (const InputError&) {
        // The folder was empty, and may be the working folder, so it is emptied and not replaced.
        std::error_code ignored;
        for (const std::string& name : names) fs::remove_all(folder / *fs::path{name}.begin(), ignored);
        throw;
    }
    return names;
}

std::string replaced(std::string text, std::string_view old, const std::string& with) {
    for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
        text.replace(at, old.size(), with);
    return text;
}

/// Makes text safe as a C identifier and as a file's name.
std::string identifier(std::string text) {
    std::ranges::replace_if(
        text, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; }, '_');
    return text.empty() ? "firmware" : text;
}

/// Collects the files to export. One inside the source folder keeps its place, and a header from outside goes
/// where its #include will find it.
Files gather_sources(const fs::path& path, const SourceTree& tree, const std::string& name) {
    const fs::path root = fs::is_directory(path) ? fs::canonical(path) : fs::canonical(path).parent_path();
    Files files;
    const auto add = [&](const fs::path& file, const fs::path& included_as) {
        fs::path place = file.lexically_relative(root);
        if (*place.begin() == "..") place = included_as.lexically_normal();
        if (place == "main.c") place = "rp_" + name + "_dev_main.c";
        if (place.is_absolute() || *place.begin() == ".." || !files.emplace(place, read_file(file)).second) {
            throw InputError(
                {file},
                fmt::format("this is included as {}, which has no place of its own in the project",
                            in_quotes(included_as.string())),
                "export a folder that holds it too, or include it by its name alone and give -I");
        }
    };
    for (const fs::path& source : tree.sources) add(source, source.filename());
    for (const auto& [header, included_as] : tree.headers) add(header, included_as);
    return files;
}

std::string settings_text(const FirmwareRequest& source, const FirmwareChoice& choice, bool has_preset) {
    std::string text;
    if (!source.defines.empty())
        text += fmt::format("\nCompile it, here too, with `-D{}`.\n", join(source.defines, " -D"));
    if (has_preset)
        text +=
            "\n`preset.toml` has the settings that it expects. pcclab applies them; on hardware, set the "
            "NICs and switches to match.\n";
    if (choice.settings().empty()) return text;
    text += "\nThese write its parameters, on port 1 of `$DEVICE`:\n\n```sh\n";
    for (const FirmwareChoice::Setting& setting : choice.settings()) {
        text +=
            fmt::format(
                R"(mlxreg -d "$DEVICE" -y --reg_name PPCC --indexes "local_port=1,pnat=0,lp_msb=0,algo_slot=0,algo_param_index={}" --set "cmd_type=8,value={}" # {})",
                setting.id, setting.value,
                identifier(choice.algorithm().parameters[setting.id].description.name)) +
            '\n';
    }
    return text + "```\n";
}

}  // namespace

std::vector<std::string> write_starter(const fs::path& folder, const fs::path& program, bool has_window) {
    const fs::path place = fs::absolute(folder / "").lexically_normal().parent_path();
    Files files{{".gitignore", "build/\nresults/\n"}};
    const auto add_folder = [&](std::string_view prefix) {
        for (const EmbeddedFile& file : embedded_files()) {
            if (file.name.starts_with(prefix))
                files[std::string{file.name.substr(prefix.size())}] = file.content;
        }
    };
    add_folder("firmware/starter/");
    if (has_window) add_folder("firmware/starter-window/");
    files["main.c"] = replaced(files["main.c"], "starter", identifier(place.filename()));
    files["Makefile"] =
        replaced(files["Makefile"], "?= pcclab", "?= " + replaced(replaced(program, "$", "$$"), "#", "\\#"));
    return write_all(folder, files);
}

std::vector<std::string> write_export(const fs::path& folder, const FirmwareRequest& source,
                                      const FirmwareChoice& choice) {
    if (choice.file().image->needs.features != 0) {
        throw InputError(
            {source.text},
            "this firmware uses pcclab_transport.h, and NVIDIA publishes no call for a window or a path",
            "export firmware that keeps to DOCA's interface");
    }
    const TemporaryFolder kit;
    unpack_embedded("firmware/", kit.path());
    const std::optional<std::string> algorithm = builtin_algorithm(source.text);
    const fs::path path = algorithm ? kit.path() / "firmware" / *algorithm : source.base / source.text;
    if (!fs::is_directory(path) && path.extension() != ".c") {
        throw InputError({path}, "an ELF file has no sources to export, and pcclab's do not run on a NIC",
                         "name a folder, a .c file or a built-in firmware");
    }
    std::vector<fs::path> includes = source.includes;
    includes.push_back(kit.path() / "firmware" / "common");
    const std::string name = identifier(choice.file().name);

    Files files;
    std::vector<std::string> sources;
    for (auto& [place, content] :
         gather_sources(path, find_sources(path, includes, FirmwareRole::reaction_point), name)) {
        files[fs::path{"device/rp"} / name / place] = std::move(content);
        if (place.ends_with(".c")) sources.push_back('`' + place + '`');
    }
    const std::string preset = firmware_preset(source.text, source.base).value_or("");
    const bool has_preset = !parse_toml(preset, source.text).children.empty();
    if (has_preset) files["preset.toml"] = preset;
    files["README.md"] = fmt::format(fmt::runtime(find_embedded("firmware/export/README.md.in").value()),
                                     fmt::arg("name", name), fmt::arg("sources", join(sources, ", ")),
                                     fmt::arg("settings", settings_text(source, choice, has_preset)));
    return write_all(folder, files);
}

}  // namespace pcclab
