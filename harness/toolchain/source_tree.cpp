#include "toolchain/source_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <set>

#include "support/error.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

constexpr Bytes largest_source = 16_MiB;

const char* entry_point(FirmwareRole role) {
    return role == FirmwareRole::reaction_point ? "doca_pcc_dev_user_algo"
                                                : "doca_pcc_dev_np_user_packet_handler";
}

/// Returns the folders at and below `root` that may hold device code, and adds their C files to `sources`.
std::vector<fs::path> walk(const fs::path& root, std::vector<fs::path>& sources) {
    constexpr std::size_t most_entries = 10'000;
    const std::set<fs::path> elsewhere{"host", "build", "test", "tests", "results"};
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

std::string without_comments(const std::string& text) {
    std::string code;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view next = std::string_view{text}.substr(at, 2);
        const bool is_directive = text[at] == '#' && (code.empty() || code.back() == '\n');
        if (next == "/*") {
            at = std::min(text.find("*/", at + 2), text.size()) + 1;
        } else if (next == "//" || is_directive) {
            at = std::min(text.find('\n', at), text.size()) - 1;
        } else if (text[at] == '"') {
            at = std::min(text.find_first_of("\"\n", at + 1), text.size());
        } else {
            code += text[at];
        }
    }
    return code;
}

/// Returns the functions that a file defines for others to call. It expands no macro but CC_ENTRY_POINTS, so
/// it is a guess, which is good enough to choose files.
std::set<std::string> functions_in(const fs::path& file) {
    const std::string code = without_comments(read_file(file, largest_source));
    const auto is_letter = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
    };
    std::set<std::string> names;
    if (code.find("CC_ENTRY_POINTS") != std::string::npos)
        names.emplace(entry_point(FirmwareRole::reaction_point));
    for (std::size_t start = 0, end = 0; (end = code.find_first_of(";{}", start)) != std::string::npos;
         start = end + 1) {
        const std::string_view head = trim(std::string_view{code}.substr(start, end - start));
        const std::size_t open = head.rfind('(');
        if (code[end] != '{' || !head.ends_with(')') || open == std::string_view::npos) continue;
        const std::string_view before = trim(head.substr(0, open));
        const std::string_view name{std::find_if_not(before.rbegin(), before.rend(), is_letter).base(),
                                    before.end()};
        const bool is_own = before.find("static") != std::string_view::npos ||
                            before.find("INLINE") != std::string_view::npos;
        // A statement, such as `else if (...)`, has a keyword where a function has its name.
        if (!is_own && name.size() > std::strlen("switch")) names.emplace(name);
    }
    return names;
}

using FunctionsByFile = std::map<fs::path, std::set<std::string>>;

std::vector<fs::path> files_with(const FunctionsByFile& files, FirmwareRole role) {
    std::vector<fs::path> found;
    for (const auto& [file, functions] : files) {
        if (functions.contains(entry_point(role))) found.push_back(file);
    }
    return found;
}

bool lies_in(const fs::path& file, const fs::path& folder) {
    return *file.lexically_relative(folder).begin() != "..";
}

/// Leaves out the other role's folders, and files such as algo_old.c that define again what algo.c defines.
void choose_sources(SourceTree& tree, const fs::path& path, const FunctionsByFile& files) {
    const std::vector<fs::path> entries = files_with(files, tree.role);
    if (entries.empty()) {
        throw InputError({path}, fmt::format("no .c file here defines {}", entry_point(tree.role)),
                         "name the folder that holds the firmware's device code, or start one with `pcclab "
                         "firmware new DIR`");
    }
    if (entries.size() > 1) {
        std::vector<std::string> names;
        for (const fs::path& entry : entries) names.push_back(entry.lexically_relative(fs::canonical(path)));
        throw InputError(
            {path}, fmt::format("several files define {}: {}", entry_point(tree.role), join(names, ", ")),
            "name the folder or file of one firmware");
    }
    const std::vector<fs::path> others =
        files_with(files, tree.role == FirmwareRole::reaction_point ? FirmwareRole::notification_point
                                                                    : FirmwareRole::reaction_point);
    // A project's other folders are for the host, whatever they are called.
    fs::path device = entries[0].parent_path();
    while (device.filename() != "device" && device != fs::canonical(path) && device.has_relative_path())
        device = device.parent_path();
    std::erase_if(tree.sources, [&](const fs::path& source) { return !lies_in(source, device); });
    std::erase_if(tree.sources, [&](const fs::path& source) {
        return source != entries[0] && std::ranges::any_of(others, [&](const fs::path& other) {
                   return source == other ||
                          (lies_in(source, other.parent_path()) && !lies_in(entries[0], other.parent_path()));
               });
    });
    for (const fs::path& source : tree.sources) {
        const auto is_original = [&](const fs::path& other) {
            return other != source && other.parent_path() == source.parent_path() &&
                   source.stem().string().starts_with(other.stem().string()) &&
                   std::ranges::find_first_of(files.at(source), files.at(other)) != files.at(source).end();
        };
        if (std::ranges::any_of(tree.sources, is_original)) tree.left_out.push_back(source);
    }
    std::erase_if(tree.sources,
                  [&](const fs::path& source) { return std::ranges::binary_search(tree.left_out, source); });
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

/// pcclab's and the compiler's headers must win over any copies of them that a tree carries.
bool is_provided(const std::string& header) {
    return header.starts_with("std") || find_embedded("pcc-api/include/" + header);
}

void find_includes(SourceTree& tree, const std::vector<fs::path>& candidates) {
    std::vector<fs::path> unread = tree.sources;
    std::set<fs::path> seen{unread.begin(), unread.end()};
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
            tree.headers.try_emplace(header, name);
            if (seen.insert(header).second) unread.push_back(header);
        }
    }
    // A .c file that another includes is not compiled by itself.
    std::erase_if(tree.sources, [&](const fs::path& source) { return tree.headers.contains(source); });
}

}  // namespace

std::string SourceTree::describe() const {
    std::vector<std::string> names;
    for (const fs::path& source : sources) names.push_back(source.filename());
    std::string text = "compiled " + join(names, ", ");
    if (!includes.empty()) text += " with headers from " + join({includes.begin(), includes.end()}, ", ");
    for (const fs::path& file : left_out)
        text += fmt::format("; left out {}, another version of one of them", file.filename().string());
    return text;
}

SourceTree find_sources(const fs::path& path, std::span<const fs::path> includes,
                        std::optional<FirmwareRole> role) {
    SourceTree tree;
    for (const fs::path& folder : includes) {
        if (!fs::is_directory(folder)) {
            throw InputError({folder}, "this include folder does not exist", "check the path");
        }
        tree.includes.push_back(fs::canonical(folder));
    }
    fs::path folder = fs::canonical(path);
    std::vector<fs::path> candidates = tree.includes;
    const bool is_folder = fs::is_directory(folder);
    if (is_folder) {
        std::ranges::copy(walk(folder, tree.sources), std::back_inserter(candidates));
    } else {
        tree.sources = {folder};
        folder = folder.parent_path();
    }
    FunctionsByFile files;
    for (const fs::path& source : tree.sources) files[source] = functions_in(source);
    const bool has_only_notification_point = files_with(files, FirmwareRole::reaction_point).empty() &&
                                             !files_with(files, FirmwareRole::notification_point).empty();
    tree.role = role.value_or(has_only_notification_point ? FirmwareRole::notification_point
                                                          : FirmwareRole::reaction_point);
    if (is_folder) choose_sources(tree, path, files);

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
