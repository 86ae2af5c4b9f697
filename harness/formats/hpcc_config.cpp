#include "formats/hpcc_config.hpp"

#include <fmt/core.h>

#include "formats/line_reader.hpp"

namespace pcclab {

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
        // ns-3 reads words, not lines, so values may run on.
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

bool HpccConfig::is_telltale_key(std::string_view word) {
    const std::string key = upper_case(word);
    return key == "CC_MODE" || key == "TOPOLOGY_FILE" || key == "FLOW_FILE" || key == "ENABLE_QCN" ||
           key == "PACKET_PAYLOAD_SIZE";
}

}  // namespace pcclab
