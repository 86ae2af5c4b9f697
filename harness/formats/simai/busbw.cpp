// As a whole, SimAI's own file is not valid YAML: it opens with a bare title, and repeats each group's keys
// with no indentation. Each of its lines is valid, so the lines are parsed one by one.
#include "formats/simai/busbw.hpp"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/text/line_reader.hpp"

namespace pcclab {
namespace {

std::optional<Parallelism> group_named(std::string_view name) {
    for (const Parallelism group : simai_classes) {
        if (equal_ignoring_case(name, name_of(group))) return group;
    }
    return std::nullopt;
}

class BusbwReader {
public:
    explicit BusbwReader(const fs::path& path) : lines_(path, 1_MiB) {}

    BusBandwidths read() {
        for (bool first = true; lines_.next();) {
            const YAML::Node line = parse_line();
            if (line.IsNull()) continue;
            const bool is_title = std::exchange(first, false) && line.IsScalar();
            if (is_title) continue;
            if (!line.IsMap()) lines_.fail("this is not a key and its value", layout);
            for (const auto& entry : line) read_entry(entry.first.Scalar(), entry.second);
        }
        if (table_.rates.empty())
            lines_.fail("this file gives no bandwidth", "write TP: and, under it, allreduce,: 300");
        return std::move(table_);
    }

private:
    static constexpr std::string_view layout = "write `allreduce,: 300`";

    YAML::Node parse_line() const {
        // SimAI needs no space after a key's colon, and YAML does.
        std::string line{trim(lines_.line())};
        if (const std::size_t colon = line.find(':'); colon != std::string::npos) line.insert(colon + 1, " ");
        try {
            return YAML::Load(line);
        } catch (const YAML::Exception& error) {
            lines_.fail("this is not YAML: " + printable(error.msg), layout);
        }
    }

    void read_entry(std::string_view key, const YAML::Node& value) {
        const std::optional<Parallelism> group = group_named(key);
        if (!group) return read_bandwidth(key, value);
        group_ = group;
        if (value.IsNull()) return;
        if (!value.IsMap())
            lines_.fail(in_quotes(key) + " is a group, and has no bandwidth of its own", layout);
        for (const auto& entry : value) read_bandwidth(entry.first.Scalar(), entry.second);
    }

    void read_bandwidth(std::string_view key, const YAML::Node& value) {
        // The comma belongs to SimAI's keys.
        const std::string_view name = trim(key.ends_with(',') ? key.substr(0, key.size() - 1) : key);
        constexpr std::array operations{Operation::allreduce, Operation::allgather, Operation::reducescatter,
                                        Operation::alltoall};
        const auto* operation = std::ranges::find_if(
            operations, [&](Operation known) { return equal_ignoring_case(name, name_of(known)); });
        const bool is_send = group_ == Parallelism::pp && equal_ignoring_case(name, "busbw");
        if (!group_ || (operation == operations.end() && !is_send)) {
            lines_.fail(in_quotes(name) + " has no meaning here",
                        "under TP:, DP: or EP: write allreduce, allgather, reducescatter or alltoall, and "
                        "under PP: write busbw");
        }
        const std::pair entry{*group_, is_send ? Operation::send : *operation};
        const std::string text = value.IsNull() ? "null" : value.Scalar();
        if (const std::string& first = given_.try_emplace(entry, text).first->second; first != text) {
            lines_.fail(fmt::format("this group's {} is {} here, and {} above", name, in_quotes(text),
                                    in_quotes(first)),
                        "give it once, or add the line that starts its group");
        }
        if (value.IsNull()) return;
        constexpr double least = 1e-3, most = 1e6;
        const double gigabytes = parse_number(value.Scalar()).value_or(0);
        if (gigabytes < least || gigabytes > most) {
            lines_.fail("the bandwidth in GB/s is " + in_quotes(value.Scalar()),
                        fmt::format("write a number from {} to {}", least, most));
        }
        table_.rates[entry] = Rate{std::llround(8e9 * gigabytes)};
    }

    LineReader lines_;
    BusBandwidths table_;
    std::optional<Parallelism> group_;
    std::map<std::pair<Parallelism, Operation>, std::string> given_;
};

FormatMatch match_busbw_line(const FileLine& line) {
    const std::string_view word = line.words.empty() ? "" : line.words[0];
    const bool opens_group = word.ends_with(':') && group_named(word.substr(0, word.size() - 1)) &&
                             (line.words.size() == 1 || line.words[1].starts_with('{'));
    return opens_group ? FormatMatch::certain_if_first : FormatMatch::none;
}

FileDescription describe_busbw(const fs::path& path) {
    FileDescription json;
    for (const auto& [key, rate] : read_busbw(path).rates)
        json["busbw_GBps"][fmt::format("{} {}", name_of(key.first), name_of(key.second))] = rate.gbps() / 8;
    return json;
}

}  // namespace

BusBandwidths read_busbw(const fs::path& path) {
    return BusbwReader{path}.read();
}

const FileFormat busbw_format{.name = "simai-busbw",
                              .title = "SimAI's busbw.yaml",
                              .match_line = match_busbw_line,
                              .describe = describe_busbw};

}  // namespace pcclab
