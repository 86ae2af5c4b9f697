#include "formats/traces/chakra/chakra_pytorch.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "topology/topology.hpp"

namespace pcclab::chakra {
namespace {

using Values = nlohmann::json;

/// Returns an empty list for anything but a list of a sensible size.
Values parse_list(std::string_view text) {
    constexpr std::size_t longest = 1 << 20;
    Values values = text.size() <= longest ? Values::parse(text, nullptr, false) : Values{};
    return values.is_array() ? std::move(values) : Values::array();
}

/// Python prints a list as JSON does, but for its quotes and three words.
Values parse_python_list(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 4> spellings{
        {{"'", "\""}, {"True", "true"}, {"False", "false"}, {"None", "null"}}};
    std::string json{text};
    for (const auto& [python, own] : spellings) {
        for (std::size_t at = 0; (at = json.find(python, at)) != std::string::npos;)
            json.replace(at, own.size(), own);
    }
    return parse_list(json);
}

std::optional<std::uint32_t> rank_in(const Values& value) {
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() >= fabric::max_hosts) return std::nullopt;
    return value.get<std::uint32_t>();
}

/// A tensor is its id, its storage, an offset, its elements, the bytes of one, and its device.
double bytes_of_tensors(const Values& argument) {
    double bytes = 0;
    for (std::vector<const Values*> pending{&argument}; !pending.empty();) {
        const Values& list = *pending.back();
        pending.pop_back();
        if (!list.is_array()) continue;
        if (list.size() == 6 && list[3].is_number() && list[4].is_number()) {
            bytes += list[3].get<double>() * list[4].get<double>();
        } else {
            for (const Values& item : list) pending.push_back(&item);
        }
    }
    return bytes;
}

}  // namespace

/// The inputs are the tensors, a sequence number, the group, a rank, the name, and the splits in and out.
std::optional<RecordedCall> recorded_call(std::string_view inputs) {
    const Values values = parse_python_list(inputs);
    if (values.size() < 7 || !values[4].is_string() || !values[5].is_array() || !values[6].is_array())
        return std::nullopt;
    RecordedCall call{.name = values[4].get<std::string>(), .peer = rank_in(values[3])};
    if (values[2].is_array() && !values[2].empty() && values[2][0].is_string())
        call.group = values[2][0].get<std::string>();
    for (const Values& split : values[5])
        call.splits.push_back(split.is_number_unsigned() ? split.get<double>() : 0);
    return call;
}

/// The only input is a text of JSON.
std::vector<RecordedGroup> recorded_groups(std::string_view inputs) {
    std::vector<RecordedGroup> groups;
    if (inputs.size() < 4) return groups;
    for (const Values& entry : parse_list(inputs.substr(2, inputs.size() - 4))) {
        if (!entry.contains("pg_name") || !entry["pg_name"].is_string() || !entry.contains("ranks")) continue;
        RecordedGroup group{entry["pg_name"].get<std::string>()};
        for (const Values& rank : entry["ranks"])
            group.ranks.push_back(rank_in(rank).value_or(fabric::max_hosts));
        if (entry.contains("group_size")) group.size = rank_in(entry["group_size"]).value_or(0);
        if (std::ranges::count(group.ranks, fabric::max_hosts) == 0) groups.push_back(std::move(group));
    }
    return groups;
}

std::optional<double> bytes_without_outputs(std::string_view inputs) {
    if (inputs.find("'<Object>'") == std::string_view::npos) return std::nullopt;
    const Values values = parse_python_list(inputs);
    if (values.size() < 3 || !values[0].is_array() || !values[1].is_array()) return std::nullopt;
    return bytes_of_tensors(values[1]);
}

}  // namespace pcclab::chakra
