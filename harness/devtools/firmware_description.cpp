#include "devtools/firmware_description.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "document/toml_text.hpp"
#include "runtime/firmware.hpp"
#include "scenario/fabric_parameters.hpp"
#include "scenario/parameters.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

Json describe_algorithm(std::uint32_t slot, const cores::Algorithm& algorithm, const Value* preset) {
    Json json{{"slot", slot},
              {"name", algorithm.description.name},
              {"description", algorithm.description.text},
              {"id", algorithm.id},
              {"version", fmt::format("{}.{}", algorithm.major_version, algorithm.minor_version)},
              {"params", Json::array()},
              {"counters", Json::array()}};
    for (const cores::Parameter& parameter : algorithm.parameters) {
        const cores::Description& about = parameter.description;
        const Value* chosen = preset != nullptr ? preset->find(about.name) : nullptr;
        const bool is_formula = chosen != nullptr && follows_fabric(*chosen);
        const std::uint32_t initial = chosen != nullptr && !is_formula
                                          ? parameter_word(parameter, *chosen, about.name)
                                          : parameter.initial;
        json["params"].push_back({{"name", about.name},
                                  {"description", about.text},
                                  {"unit", about.unit},
                                  {"writable", parameter.writable},
                                  {"default", initial},
                                  {"min", parameter.min},
                                  {"max", parameter.max},
                                  {"text",
                                   {{"default", is_formula ? printable(*chosen->as<std::string>())
                                                           : parameter_text(parameter, initial)},
                                    {"min", parameter_text(parameter, parameter.min)},
                                    {"max", parameter_text(parameter, parameter.max)}}}});
    }
    for (const cores::Description& counter : algorithm.counters) {
        json["counters"].push_back({{"name", counter.name}, {"description", counter.text}});
    }
    return json;
}

}  // namespace

Json describe_firmware(const FirmwareFile& file, std::string_view preset) {
    const cores::Image& image = *file.image;
    const cores::Firmware firmware{file.image, std::array{400_Gbps}};
    Json json{{"name", file.name},
              {"sha256", file.sha256},
              {"abi_version", image.header.version},
              {"code_bytes", image.code_size},
              {"memory_bytes", image.ram.size()},
              {"events", Json::array()},
              {"algorithms", Json::array()},
              {"notification_point", image.is_notification_point()},
              {"mailbox", image.header.mailbox_handle != 0},
              {"histograms", Json::array()}};
    for (const cores::Histogram& histogram : firmware.histograms())
        json["histograms"].push_back({{"description", histogram.description}, {"edges", histogram.edges}});
    for (const cores::EventType type : cores::event_types) {
        if (firmware.takes(type) && !image.is_notification_point()) json["events"].push_back(name_of(type));
    }
    const Value fragment = parse_toml(preset, file.name);
    const Value* params =
        fragment.find("firmware") != nullptr ? fragment.find("firmware")->find("params") : nullptr;
    for (const auto& entry : firmware.catalog().slots) {
        json["algorithms"].push_back(describe_algorithm(entry.first, *firmware.catalog().in_slot(entry.first),
                                                        entry.first == 0 ? params : nullptr));
    }
    return json;
}

}  // namespace pcclab
