#include "formats/hpcc_config.hpp"

#include <fmt/core.h>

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
    LineReader lines{path};
    while (lines.next()) {
        const auto& fields = lines.fields();
        // ns-3 reads words and not lines, so a key's values may continue on the next line.
        if (!entries_.empty() && parse_number(fields[0])) {
            entries_.back().values.insert(entries_.back().values.end(), fields.begin(), fields.end());
            continue;
        }
        entries_.push_back(
            {printable(upper_case(fields[0])), {fields.begin() + 1, fields.end()}, lines.origin()});
        index_[entries_.back().key] = entries_.size() - 1;
    }
    used_.resize(entries_.size());
}

const HpccConfig::Entry* HpccConfig::take(const std::string& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    used_[found->second] = true;
    return &entries_[found->second];
}

std::vector<std::string> HpccConfig::unused_keys() const {
    std::vector<std::string> keys;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        if (!used_[i] && index_.at(entries_[i].key) == i) keys.push_back(entries_[i].key);
    }
    return keys;
}

const FileFormat hpcc_config_format{
    .name = "hpcc-config", .title = "HPCC's or SimAI's configuration", .match_line = match_hpcc_key};

}  // namespace pcclab
