#include <fmt/core.h>

#include <algorithm>

#include "document/toml_text.hpp"
#include "scenario/keys.hpp"
#include "scenario/parameters.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

FirmwareFile read_source(Section& keys, Scenario& scenario) {
    const Value* given = keys.take("source");
    FirmwareSource source{given != nullptr ? Section::read<std::string>(*given, keys.name_of("source"), {})
                                           : std::string{default_firmware},
                          given != nullptr ? given->base_folder() : fs::path{}, keys.origin("source")};
    for (const std::string& folder : keys.texts("include")) {
        source.includes.push_back(keys.take("include")->base_folder() / folder);
    }
    source.defines = keys.texts("define");
    FirmwareFile file = obtain_firmware(source);
    std::ranges::move(file.notes, std::back_inserter(scenario.notes));
    return file;
}

/// Its preset's for a built-in firmware, and those of `base` when no other is named.
Value inherited_parameters(Section& keys, const FirmwareChoice* base) {
    if (!keys.has("source")) {
        Value values;
        for (const FirmwareChoice::Setting& setting :
             base != nullptr ? base->settings() : std::span<const FirmwareChoice::Setting>{}) {
            const cores::Parameter& parameter = base->algorithm().parameters[setting.id];
            values.put(parameter.description.name, parameter_value(parameter, setting.value)).origin =
                setting.origin;
        }
        return values;
    }
    const auto name = Section::read<std::string>(*keys.take("source"), keys.name_of("source"), {});
    const Value preset = parse_toml(builtin_preset(name).value_or(""), name);
    const Value* firmware = preset.find("firmware");
    return firmware != nullptr ? *firmware->find("params") : Value{};
}

/// The exact name wins over one that differs in case.
std::size_t find_parameter(const std::vector<std::string>& names, const std::string& name) {
    auto found = std::ranges::find(names, name);
    if (found == names.end()) {
        found = std::ranges::find_if(
            names, [&](const std::string& known) { return equal_ignoring_case(known, name); });
    }
    return static_cast<std::size_t>(found - names.begin());
}

void read_parameters(Section& keys, FirmwareChoice& choice, const Value& inherited, Scenario& scenario,
                     const OptionalParameters& optional) {
    const std::vector<cores::Parameter>& parameters = choice.algorithm().parameters;
    std::vector<std::string> names;
    for (const cores::Parameter& parameter : parameters) names.push_back(parameter.description.name);

    std::vector<const Value*> values(names.size());
    for (const Value& value : inherited.children) {
        if (const std::size_t id = find_parameter(names, value.key); id < names.size()) values[id] = &value;
    }
    Section table = keys.table("params");
    std::vector<std::string> left_out;
    for (const Value& value : table.members()) {
        if (const std::size_t id = find_parameter(names, value.key); id < names.size()) {
            values[id] = &value;
        } else if (optional.contains(value.key)) {
            left_out.push_back(printable(value.key));
        } else {
            throw InputError(value.origin,
                             fmt::format("{} has no parameter {}", choice.file().name, in_quotes(value.key)),
                             suggest(value.key, names));
        }
    }
    if (!left_out.empty()) {
        scenario.notes.push_back(fmt::format("{} runs without these parameters, which it lacks: {}",
                                             choice.file().name, join(left_out, ", ")));
    }

    for (std::uint32_t id = 0; id < names.size(); ++id) {
        // Of two parameters with one name, only the first can be set.
        if (find_parameter(names, names[id]) != id) continue;
        const std::uint32_t word = values[id] != nullptr
                                       ? parameter_word(parameters[id], *values[id], table.name_of(names[id]))
                                       : parameters[id].initial;
        if (word != parameters[id].initial) choice.set({id, word, values[id]->origin});
        table.resolved().put(names[id], parameter_value(parameters[id], word));
    }
}

/// Those of the first NIC.
std::vector<Rate> sample_ports(const fabric::Wiring& wiring) {
    if (wiring.endpoints() == 0) return {400_Gbps};
    return wiring.nic_rates(0);
}

}  // namespace

std::uint32_t read_firmware_choice(Section& keys, Scenario& scenario, const FirmwareChoice* base,
                                   const OptionalParameters& optional) {
    const auto index = static_cast<std::uint32_t>(scenario.firmware.size());
    FirmwareFile file = base == nullptr || keys.has("source") ? read_source(keys, scenario) : base->file();
    const std::string stored = index == 0 ? "firmware.elf" : fmt::format("firmware-{}.elf", index);
    scenario.files[stored] = file.image->file;
    keys.take("source");
    keys.record("source", stored);
    file.name = printable(keys.get("name", file.name));

    const std::uint32_t slot = scenario.fabric.nic.cluster.algo_slot;
    const std::vector<Rate> ports = sample_ports(*scenario.wiring);
    const auto choice = std::make_shared<FirmwareChoice>(std::move(file), slot, ports);
    if (choice->catalog().in_slot(slot) == nullptr && choice->catalog().slots.size() > 1) {
        scenario.warnings.push_back(
            fmt::format("{} has no algorithm in slot {}, which is what events carry; set nic.algo_slot",
                        choice->file().name, slot));
    }
    read_parameters(keys, *choice, inherited_parameters(keys, base), scenario, optional);
    // A refused parameter is bad input, so it must show now.
    choice->started(ports);
    scenario.firmware.push_back(choice);
    return index;
}

void read_firmware(Section keys, Scenario& scenario, const OptionalParameters& optional) {
    scenario.firmware_of_host.assign(scenario.topology().hosts,
                                     read_firmware_choice(keys, scenario, nullptr, optional));
    for (Section& other : keys.tables("override")) {
        const auto hosts = find_hosts(other, "hosts", scenario.topology());
        if (!hosts || hosts->empty()) other.fail_missing("hosts", "hosts = [0, 1]");
        const std::uint32_t index =
            read_firmware_choice(other, scenario, scenario.firmware[0].get(),
                                 other.has("source") ? OptionalParameters{} : optional);
        other.finish();
        for (const HostId host : *hosts) {
            scenario.firmware_of_host[scenario.topology().nic_owner(host)] = index;
        }
    }
    keys.finish();
}

}  // namespace pcclab
