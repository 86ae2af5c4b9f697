#include "formats/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>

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
    // One colon is MPICH's HOST:N, since an IPv6 address has at least two.
    if (std::ranges::count(host.name, ':') == 1) {
        host.slots = slot_count(host.name.substr(host.name.find(':') + 1), origin);
        host.name.erase(host.name.find(':'));
    }
    if (!is_plain_name(host.name, "._-@:")) {
        throw InputError(origin, in_quotes(host.name) + " is not a host's name or address",
                         "use letters, digits and . _ - only, after USER@ if ssh needs that");
    }
    for (std::size_t i = 1; i < words.size(); ++i) {
        const std::size_t equals = words[i].find('=');
        const std::string key = equals == std::string::npos ? "" : words[i].substr(0, equals);
        const std::string value = words[i].substr(equals + 1);
        if (key == "slots") {
            host.slots = slot_count(value, origin);
        } else if (key == "device") {
            host.devices = split(value, ',');
            for (const std::string& device : host.devices) check_device_name(device, origin);
        } else if (key != "max_slots" && key != "max-slots") {
            throw InputError(origin, in_quotes(words[i]) + " means nothing after a host", host_line_layout);
        }
    }
    return host;
}

std::vector<ListedHost> read_host_list(const fs::path& path) {
    LineReader lines{path, 1_MiB};
    std::vector<ListedHost> hosts;
    while (lines.next()) hosts.push_back(parse_listed_host(lines.line(), lines.origin()));
    if (hosts.empty()) throw InputError({path}, "this list has no host", host_line_layout);
    return hosts;
}

}  // namespace pcclab
