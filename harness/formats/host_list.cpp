#include "formats/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "formats/file_format.hpp"
#include "formats/problem_list.hpp"
#include "formats/text/line_reader.hpp"

namespace pcclab {
namespace {

constexpr std::string_view host_line_layout =
    "write a line as `HOST`, `HOST slots=8` or `HOST device=mlx5_0`";

/// A plain name has only letters, digits and `marks`, and cannot be taken for an option by any program.
bool is_plain_name(std::string_view name, std::string_view marks) {
    constexpr std::size_t longest = 255;
    const auto is_alphanumeric = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
    return !name.empty() && name.size() <= longest && (is_alphanumeric(name[0]) || name.starts_with("::")) &&
           std::ranges::all_of(
               name, [&](char c) { return is_alphanumeric(c) || marks.find(c) != std::string_view::npos; });
}

std::uint32_t slot_count(std::string_view text, const Origin& origin) {
    constexpr double most = 1024;
    const double count = parse_number(text).value_or(0);
    if (count < 1 || count > most || count != std::floor(count)) {
        throw InputError(origin, in_quotes(text) + " is not a number of ranks",
                         fmt::format("write a whole number from 1 to {}", most));
    }
    return static_cast<std::uint32_t>(count);
}

/// Reads the words after a host's name. `said` has what the name itself gave.
void read_host_words(ListedHost& host, std::span<const std::string> words,
                     std::map<std::string, std::string> said, const Origin& origin) {
    for (const std::string& word : words) {
        const std::size_t equals = word.find('=');
        std::string key = equals == std::string::npos ? "" : word.substr(0, equals);
        if (key == "max-slots") key = "max_slots";
        if (key != "slots" && key != "max_slots" && key != "device")
            throw InputError(origin, in_quotes(word) + " means nothing after a host", host_line_layout);
        if (!said.emplace(key, word.substr(equals + 1)).second)
            throw InputError(origin, fmt::format("this line gives the host's {} twice", key), "keep one");
    }
    if (said.contains("slots")) host.slots = slot_count(said["slots"], origin);
    if (said.contains("max_slots")) {
        // As in Open MPI, the most is also the default.
        const std::uint32_t most = slot_count(said["max_slots"], origin);
        if (!said.contains("slots")) host.slots = most;
        if (host.slots > most) throw InputError(origin, "slots is above max_slots", "correct one of them");
    }
    if (!said.contains("device")) return;
    host.devices = split(said["device"], ',');
    for (const std::string& device : host.devices) check_device_name(device, origin);
}

FormatMatch match_host_list(const FileStart& start) {
    const std::string_view word = start.words.size() > 1 ? std::string_view{start.words[1]} : "";
    const bool has_key = word.starts_with("slots=") || word.starts_with("max_slots=") ||
                         word.starts_with("max-slots=") || word.starts_with("device=");
    return has_key ? FormatMatch::weak : FormatMatch::none;
}

FileDescription describe_host_list(const fs::path& path) {
    const std::vector<ListedHost> hosts = read_host_list(path);
    std::size_t ranks = 0;
    for (const ListedHost& host : hosts) ranks += host.slots;
    return {{"hosts", hosts.size()}, {"ranks", ranks}};
}

}  // namespace

std::string ListedHost::text() const {
    return name + (slots == 1 ? "" : fmt::format(" slots={}", slots)) +
           (devices.empty() ? "" : " device=" + join(devices, ","));
}

void check_device_name(std::string_view name, const Origin& origin) {
    if (is_plain_name(name, "._-")) return;
    throw InputError(origin, in_quotes(name) + " is not the name of an RDMA device",
                     "write one that `pcclab testbed check` lists, such as mlx5_0");
}

ListedHost parse_listed_host(std::string_view text, const Origin& origin) {
    std::string line{text.substr(0, text.find('#'))};
    std::ranges::replace(line, '\t', ' ');
    std::vector<std::string> words = split(trim(line), ' ');
    std::erase(words, "");
    ListedHost host{words.empty() ? "" : words[0]};
    std::map<std::string, std::string> said;
    // One colon is MPICH's HOST:N, since an IPv6 address has at least two.
    if (std::ranges::count(host.name, ':') == 1) {
        said["slots"] = host.name.substr(host.name.find(':') + 1);
        host.name.erase(host.name.find(':'));
    }
    if (!is_plain_name(host.name, "._-@:")) {
        throw InputError(origin, in_quotes(host.name) + " is not a host's name or address",
                         "use letters, digits and . _ - only, after USER@ if ssh needs that");
    }
    read_host_words(host, std::span{words}.subspan(1), std::move(said), origin);
    return host;
}

std::vector<ListedHost> read_host_list(const fs::path& path) {
    LineReader lines{path, 1_MiB};
    std::vector<ListedHost> hosts;
    ProblemList problems;
    while (lines.next())
        problems.attempt([&] { hosts.push_back(parse_listed_host(lines.line(), lines.origin())); });
    problems.throw_if_any();
    if (hosts.empty()) throw InputError({path}, "this list has no host", host_line_layout);
    return hosts;
}

extern const FileFormat host_list_format{.name = "host-list",
                                         .title = "a list of hosts",
                                         .match_start = match_host_list,
                                         .describe = describe_host_list};

}  // namespace pcclab
