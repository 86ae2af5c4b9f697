#include "scenario/ready.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/machine.hpp"
#include "system/output_file.hpp"
#include "system/sha256.hpp"
#include "system/user_key.hpp"

namespace pcclab {
namespace {

constexpr std::string_view ready_root = "traces/";
constexpr std::string_view see_the_list = "`pcclab scenario list` names the ready ones";

std::string name_for(std::string_view path) {
    if (const std::size_t root = path.rfind(ready_root); root != std::string_view::npos)
        path.remove_prefix(root + ready_root.size());
    return fs::path{path}.replace_extension();
}

/// Returns the first sentence of the comment that opens a file.
std::string first_sentence(std::string_view text) {
    std::string comment;
    for (const std::string& line : split(text, '\n')) {
        if (!line.starts_with("# ")) break;
        comment += line.substr(2) + ' ';
    }
    // "et al." does not end a sentence.
    std::size_t end = comment.find(". ");
    while (end != std::string::npos && comment.substr(0, end).ends_with(" al"))
        end = comment.find(". ", end + 1);
    return std::string{trim(comment.substr(0, end))};
}

std::vector<ReadyScenario> find_ready_scenarios() {
    std::vector<ReadyScenario> all;
    for (const EmbeddedFile& file : embedded_files()) {
        if (!file.name.starts_with(ready_root)) continue;
        const fs::path path{file.name};
        const bool is_hpcc = path.filename().string().starts_with("config_");
        if (!is_hpcc && path.extension() != ".toml") continue;
        all.push_back({name_for(file.name),
                       is_hpcc ? "An HPCC configuration, with a result of ns-3's to match"
                               : first_sentence(file.content),
                       {file.name}});
        const std::string folder = path.parent_path() / "";
        for (const EmbeddedFile& other : embedded_files()) {
            if (!other.name.starts_with(folder)) continue;
            const std::string name{other.name.substr(folder.size())};
            if (file.content.find(is_hpcc ? ' ' + name + '\n' : '"' + name + '"') != std::string_view::npos)
                all.back().files.push_back(other.name);
        }
    }
    std::ranges::sort(all, {}, &ReadyScenario::name);
    return all;
}

const ReadyScenario* find_ready(std::string_view name) {
    const auto found = std::ranges::find(ready_scenarios(), name, &ReadyScenario::name);
    return found == ready_scenarios().end() ? nullptr : &*found;
}

/// Returns "did you mean ...?" if a ready scenario has a similar name, and otherwise nothing.
std::string near_miss(std::string_view word) {
    const std::string wanted = name_for(word);
    std::vector<std::string> names;
    for (const ReadyScenario& scenario : ready_scenarios()) {
        if (('/' + scenario.name).ends_with('/' + wanted))
            return "did you mean " + in_quotes(scenario.name) + '?';
        names.push_back(scenario.name);
    }
    const std::string cure = suggest(wanted, names);
    return cure.ends_with('?') ? cure : "";
}

fs::path place_in(const fs::path& folder, std::string_view file) {
    return folder / fs::path{file}.filename();
}

bool is_copy(const fs::path& path, std::string_view file) {
    return fs::is_regular_file(path) && read_file(path) == find_embedded(file).value();
}

/// Other processes may be reading the same files, so each is written elsewhere and then renamed into place.
fs::path unpack_under(const fs::path& root, const ReadyScenario& scenario) {
    std::string contents;
    for (const std::string_view file : scenario.files) contents += find_embedded(file).value();
    const fs::path folder = root / sha256_of(contents).substr(0, 12);
    for (const std::string_view file : scenario.files) {
        if (is_copy(place_in(folder, file), file)) continue;
        replace_file(place_in(folder, file), find_embedded(file).value());
    }
    return place_in(folder, scenario.files[0]);
}

/// Unpacks into the user's cache if it can, which keeps the paths in messages and results the same from run
/// to run.
fs::path unpack_ready(const ReadyScenario& scenario) {
    for (const fs::path& folder : cache_folders()) {
        try {
            return unpack_under(folder, scenario);
        } catch (const std::runtime_error&) {
            // A service's or a batch job's home may not be writable.
        }
    }
    static const TemporaryFolder for_this_process;
    return unpack_under(for_this_process.path(), scenario);
}

}  // namespace

const std::vector<ReadyScenario>& ready_scenarios() {
    static const std::vector<ReadyScenario> all = find_ready_scenarios();
    return all;
}

const ReadyScenario& ready_scenario(std::string_view name) {
    if (const ReadyScenario* found = find_ready(name)) return *found;
    const std::string cure = near_miss(name);
    throw InputError({printable(name)}, "there is no such ready scenario",
                     cure.empty() ? see_the_list : cure);
}

bool names_ready_scenario(const std::string& word) {
    std::error_code unreadable;
    return !fs::exists(word, unreadable) && find_ready(word) != nullptr;
}

std::string scenario_file(const std::string& word) {
    if (names_ready_scenario(word)) return unpack_ready(ready_scenario(word));
    // Any other fault is left to the code that opens the file, which has the better message for it.
    if (std::error_code unreadable; fs::exists(word, unreadable) || unreadable) return word;
    std::string cure = near_miss(word);
    if (cure.empty() && fs::path{word}.has_extension()) return word;
    if (cure.empty()) cure = "check the path; " + std::string{see_the_list};
    throw InputError({printable(word)}, "there is no such file or ready scenario", cure);
}

std::string scenario_to_load(const std::string& word) {
    std::error_code unreadable;
    const bool is_other_folder =
        fs::is_directory(word, unreadable) && !fs::exists(fs::path{word} / "summary.json", unreadable);
    const ReadyScenario* hidden = is_other_folder ? find_ready(word) : nullptr;
    return hidden != nullptr ? unpack_ready(*hidden).string() : scenario_file(word);
}

std::vector<fs::path> copy_out(const ReadyScenario& scenario, const fs::path& folder) {
    std::vector<fs::path> paths;
    for (const std::string_view file : scenario.files) {
        const fs::path& path = paths.emplace_back(place_in(folder, file).lexically_normal());
        if (fs::exists(fs::symlink_status(path)) && !is_copy(path, file))
            throw InputError({path}, "another file of this name is there", "move it, or name another folder");
    }
    for (std::size_t i = 0; i < paths.size(); ++i)
        replace_file(paths[i], find_embedded(scenario.files[i]).value());
    return paths;
}

}  // namespace pcclab
