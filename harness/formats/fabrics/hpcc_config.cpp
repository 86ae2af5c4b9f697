#include "formats/fabrics/hpcc_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/text/line_reader.hpp"

namespace pcclab {
namespace {

FormatMatch match_hpcc_key(const FileLine& line) {
    if (line.words.empty()) return FormatMatch::none;
    for (const std::string_view key :
         {"CC_MODE", "TOPOLOGY_FILE", "FLOW_FILE", "ENABLE_QCN", "PACKET_PAYLOAD_SIZE"}) {
        if (equal_ignoring_case(line.words[0], key)) return FormatMatch::certain_if_first;
    }
    return FormatMatch::none;
}

/// Every key that these simulators know is in capitals with an underscore, but for ConWeave's LOAD.
bool is_spelt_like_key(std::string_view word) {
    const auto fits = [](char c) { return (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_'; };
    return word == "LOAD" ||
           (word.find('_') != word.npos && word[0] >= 'A' && std::ranges::all_of(word, fits));
}

}  // namespace

void HpccConfig::Entry::fail(std::string_view problem, std::string_view cure) const {
    throw InputError(origin, fmt::format("{} {}", key, problem), cure);
}

double HpccConfig::Entry::number(double least, double most, std::size_t index) const {
    const std::string cure = fmt::format("write a number from {} to {}", least, most);
    if (index >= values.size()) fail("has too few values", cure);
    const auto value = parse_number(values[index]);
    if (!value || *value < least || *value > most) fail("has the value " + in_quotes(values[index]), cure);
    return *value;
}

std::string HpccConfig::Entry::text() const {
    if (values.empty()) fail("has no value", "write one after the key");
    return join(values, " ");
}

HpccConfig::HpccConfig(const fs::path& path) {
    constexpr std::size_t most_entries = 1000;
    for (LineReader lines{path, 1_MiB}; lines.next();) {
        bool starts_line = true;
        for (const std::string_view word : lines.fields()) {
            // HPCC's documented configuration explains each key in braces.
            if (word.starts_with('{') || word == "//" || (starts_line && word.starts_with("//"))) break;
            if (!starts_entry(word, std::exchange(starts_line, false))) {
                entries_.back().values.emplace_back(word);
                continue;
            }
            if (entries_.size() == most_entries)
                lines.fail(fmt::format("there are over {} keys", most_entries),
                           "check that it is the right file");
            entries_.push_back({printable(upper_case(word)), {}, lines.origin()});
            index_[entries_.back().key] = entries_.size() - 1;
        }
    }
}

/// ns-3 reads words and not lines, so a line may hold several keys, and a key's values may continue on the
/// next line.
bool HpccConfig::starts_entry(std::string_view word, bool starts_line) const {
    if (entries_.empty()) return true;
    const Entry& last = entries_.back();
    if (!starts_line) return !last.values.empty() && is_spelt_like_key(word);
    const bool is_awaited = last.values.empty() && is_spelt_like_key(last.key) && !is_spelt_like_key(word);
    return !is_awaited && !parse_number(word);
}

const HpccConfig::Entry* HpccConfig::take(const std::string& key) {
    if (!key.empty()) asked_.insert(key);
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : &entries_[found->second];
}

std::vector<std::string> HpccConfig::unused_keys() const {
    std::vector<std::string> keys;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        const std::string& key = entries_[i].key;
        if (!asked_.contains(key) && index_.at(key) == i) keys.push_back(key);
    }
    return keys;
}

std::vector<std::pair<const HpccConfig::Entry*, const HpccConfig::Entry*>> HpccConfig::replaced() const {
    std::vector<std::pair<const Entry*, const Entry*>> pairs;
    for (const Entry& entry : entries_) {
        const Entry& last = entries_[index_.at(entry.key)];
        // The lines of a map add up.
        if (asked_.contains(entry.key) && !entry.key.ends_with("_MAP") && entry.values != last.values)
            pairs.emplace_back(&entry, &last);
    }
    return pairs;
}

const FileFormat hpcc_config_format{
    .name = "hpcc-config", .title = "HPCC's or SimAI's configuration", .match_line = match_hpcc_key};

}  // namespace pcclab
