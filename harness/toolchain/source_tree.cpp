#include "toolchain/source_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "support/error.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

constexpr Bytes largest_source = 16_MiB;
constexpr std::string_view entry_point = "doca_pcc_dev_user_algo";

/// The folder and those below it that may hold a reaction point's device code, each followed by its own.
std::vector<fs::path> walk(const fs::path& root, std::vector<fs::path>& sources) {
    constexpr std::size_t most_entries = 10'000;
    const std::set<fs::path> elsewhere{"host", "np", "build", "test", "tests", "results"};
    std::vector<fs::path> folders{root};
    std::size_t seen = 0;
    for (fs::recursive_directory_iterator entry{root, fs::directory_options::skip_permission_denied}, end;
         entry != end; ++entry) {
        if (++seen > most_entries) {
            throw InputError({root}, fmt::format("the folder holds over {} files", most_entries),
                             "name the folder of the firmware itself");
        }
        const fs::path name = entry->path().filename();
        if (name.string().starts_with('.') || elsewhere.contains(name)) {
            entry.disable_recursion_pending();
        } else if (entry->is_directory()) {
            folders.push_back(entry->path());
        } else if (name.extension() == ".c") {
            sources.push_back(entry->path());
        }
    }
    std::ranges::sort(folders);
    std::ranges::sort(sources);
    return folders;
}

bool defines_entry_point(const std::string& text) {
    for (std::size_t at = 0; (at = text.find(entry_point, at)) != std::string::npos;) {
        at += entry_point.size();
        const std::size_t end = text.find_first_of(";{", at);
        if (trim(std::string_view{text}.substr(at, 8)).starts_with('(') && end != std::string::npos &&
            text[end] == '{') {
            return true;
        }
    }
    return false;
}

void check_entry_point(const fs::path& path, const std::vector<fs::path>& sources) {
    std::vector<std::string> folders;
    for (const fs::path& source : sources) {
        if (defines_entry_point(read_file(source, largest_source))) {
            folders.push_back(source.lexically_relative(fs::canonical(path)));
        }
    }
    if (folders.empty()) {
        throw InputError({path}, fmt::format("no .c file here defines {}", entry_point),
                         "name the folder that holds the firmware's device code");
    }
    if (folders.size() > 1) {
        throw InputError({path}, fmt::format("several files define {}: {}", entry_point, join(folders, ", ")),
                         "name the folder or file of one firmware");
    }
}

std::vector<std::string> included_by(const fs::path& file) {
    std::vector<std::string> names;
    for (const std::string& line : split(read_file(file, largest_source), '\n')) {
        const std::string_view text = trim(line);
        if (!text.starts_with('#') || !trim(text.substr(1)).starts_with("include")) continue;
        const std::size_t open = text.find_first_of("\"<");
        if (open != std::string_view::npos) {
            names.emplace_back(text.substr(open + 1, text.find_first_of("\">", open + 1) - open - 1));
        }
    }
    return names;
}

/// Ours must win over a copy of the SDK's that a tree may carry, and the compiler's over anything.
bool is_provided(const std::string& header) {
    return header.starts_with("std") || find_embedded("pcc-api/include/" + header);
}

void find_includes(SourceTree& tree, const std::vector<fs::path>& candidates) {
    std::vector<fs::path> unread = tree.sources;
    std::set<fs::path> seen{unread.begin(), unread.end()};
    std::set<fs::path> included;
    while (!unread.empty()) {
        const fs::path file = unread.back();
        unread.pop_back();
        for (const std::string& name : included_by(file)) {
            if (is_provided(name)) continue;
            const auto holds_it = [&](const fs::path& folder) {
                std::error_code unreadable;
                return fs::is_regular_file(folder / name, unreadable);
            };
            fs::path folder = file.parent_path();
            if (!holds_it(folder)) {
                const auto found = std::ranges::find_if(candidates, holds_it);
                if (found == candidates.end()) continue;
                folder = *found;
            }
            if (std::ranges::find(tree.includes, folder) == tree.includes.end()) {
                tree.includes.push_back(folder);
            }
            const fs::path header = fs::canonical(folder / name);
            included.insert(header);
            if (seen.insert(header).second) unread.push_back(header);
        }
    }
    // A .c file that another includes is not a unit of its own.
    std::erase_if(tree.sources, [&](const fs::path& source) { return included.contains(source); });
}

}  // namespace

std::string SourceTree::describe() const {
    std::vector<std::string> names;
    for (const fs::path& source : sources) names.push_back(source.filename());
    std::string text = "compiled " + join(names, ", ");
    if (!includes.empty()) text += " with headers from " + join({includes.begin(), includes.end()}, ", ");
    return text;
}

SourceTree find_sources(const fs::path& path, std::span<const fs::path> includes) {
    SourceTree tree;
    for (const fs::path& folder : includes) {
        if (!fs::is_directory(folder)) {
            throw InputError({folder}, "this include folder does not exist", "check the path");
        }
        tree.includes.push_back(fs::canonical(folder));
    }
    fs::path folder = fs::canonical(path);
    std::vector<fs::path> candidates = tree.includes;
    if (fs::is_directory(folder)) {
        std::ranges::copy(walk(folder, tree.sources), std::back_inserter(candidates));
        check_entry_point(path, tree.sources);
    } else {
        tree.sources = {folder};
        folder = folder.parent_path();
    }
    // NVIDIA's samples reach four levels up, for applications/common/device.
    constexpr int levels_up = 4;
    for (int level = 0; level <= levels_up && folder.has_relative_path();
         ++level, folder = folder.parent_path()) {
        candidates.insert(candidates.end(),
                          {folder, folder / "include", folder / "common" / "device", folder / "common"});
    }
    find_includes(tree, candidates);
    return tree;
}

}  // namespace pcclab
