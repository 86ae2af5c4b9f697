#include "results/json.hpp"

#include <nlohmann/json.hpp>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pcclab {

std::string to_text(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string to_compact_text(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json json_from(std::string_view text) {
    return Json::parse(std::string{text}, nullptr, false);
}

Json read_json(const fs::path& path) {
    constexpr int deepest = 32;
    constexpr std::string_view cure = "restore the file, or run the scenario again";
    const auto limit_depth = [&](int depth, Json::parse_event_t, Json&) {
        if (depth > deepest) throw InputError({path}, "this JSON is nested too deeply", cure);
        return true;
    };
    try {
        return Json::parse(read_text(path), limit_depth);
    } catch (const Json::exception& error) {
        throw InputError({path}, printable(error.what()), cure);
    }
}

const Json* find_path(const Json& json, std::string_view path) {
    const Json* here = &json;
    while (!path.empty()) {
        // A counter's name may have dots of its own.
        if (here->is_object() && here->contains(path)) return &here->at(path);
        const std::string_view part = path.substr(0, path.find('.'));
        const double index = parse_number(part).value_or(-1);
        if (here->is_object() && here->contains(part)) {
            here = &here->at(part);
        } else if (here->is_array() && index >= 0 && index < static_cast<double>(here->size())) {
            here = &here->at(static_cast<std::size_t>(index));
        } else {
            return nullptr;
        }
        path.remove_prefix(std::min(path.size(), part.size() + 1));
    }
    return here;
}

std::optional<double> number_at(const Json& json, std::string_view path) {
    const Json* value = find_path(json, path);
    if (value != nullptr && value->is_boolean()) return value->get<bool>() ? 1 : 0;
    return value != nullptr && value->is_number() ? std::optional{value->get<double>()} : std::nullopt;
}

}  // namespace pcclab
