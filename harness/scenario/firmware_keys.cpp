#include <fmt/core.h>

#include <algorithm>

#include "document/toml_text.hpp"
#include "scenario/fabric_parameters.hpp"
#include "scenario/firmware_call_keys.hpp"
#include "scenario/host_share.hpp"
#include "scenario/parameter_owners.hpp"
#include "scenario/parameters.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

FirmwareFile read_source(Section& keys, Scenario& scenario,
                         FirmwareRole role = FirmwareRole::reaction_point) {
    FirmwareRequest source = read_firmware_request(keys);
    source.role = role;
    source.check = scenario.checks_firmware;
    FirmwareFile file = obtain_firmware(source);
    std::ranges::move(file.notes, std::back_inserter(scenario.notes));
    return file;
}

/// The parameters come from the firmware's preset, or from `base` when no other firmware is named.
Value inherited_parameters(Section& keys, const FirmwareChoice* base) {
    if (base != nullptr && !keys.has("source")) {
        Value values;
        for (const FirmwareChoice::Setting& setting : base->settings()) {
            const cores::Parameter& parameter = base->algorithm().parameters[setting.id];
            values.put(parameter.description.name, parameter_value(parameter, setting.value)).origin =
                setting.origin;
        }
        return values;
    }
    const FirmwareRequest source = read_firmware_request(keys);
    const Value preset =
        parse_toml(firmware_preset(source.text, source.base).value_or(""), "the preset of " + source.text);
    const Value* firmware = preset.find("firmware");
    return firmware != nullptr && firmware->find("params") != nullptr ? *firmware->find("params") : Value{};
}

void read_parameters(Section& keys, FirmwareChoice& choice, Value inherited, const ParameterOwners& owners,
                     Scenario& scenario) {
    const std::vector<cores::Parameter>& parameters = choice.algorithm().parameters;
    std::vector<std::string> names;
    for (const cores::Parameter& parameter : parameters) names.push_back(parameter.description.name);

    std::vector<const Value*> values(names.size());
    inherited.mark(Value::Basis::derived);
    for (const Value& value : inherited.children) {
        if (const auto id = find_parameter(choice.algorithm(), value.key)) values[*id] = &value;
    }
    Section table = keys.table("params");
    for (const Value* value : owners.select(table, choice, scenario))
        values[need_parameter(choice.algorithm(), *value, choice.file().name)] = value;

    for (std::uint32_t id = 0; id < names.size(); ++id) {
        // Of two parameters with one name, only the first can be set.
        if (find_parameter(choice.algorithm(), names[id]) != id) continue;
        const std::uint32_t word =
            values[id] != nullptr
                ? parameter_word_on(scenario, parameters[id], *values[id], table.name_of(names[id]))
                : parameters[id].initial;
        if (word != parameters[id].initial) choice.set({id, word, values[id]->origin});
        Value& recorded = table.resolved().put(names[id], parameter_value(parameters[id], word));
        recorded.basis = values[id] != nullptr ? values[id]->basis : Value::Basis::derived;
        recorded.is_default = word == parameters[id].initial;
        if (values[id] != nullptr) recorded.origin = values[id]->origin;
        if (recorded.basis == Value::Basis::given && follows_fabric(*values[id]))
            scenario.derivation.formulas[table.name_of(names[id])] = *values[id]->as<std::string>();
    }
}

/// Returns the ports of the first NIC.
std::vector<Rate> sample_ports(const fabric::Wiring& wiring) {
    if (wiring.endpoints() == 0) return {400_Gbps};
    return wiring.nic_rates(0);
}

void read_notification_point(Section keys, Scenario& scenario) {
    if (!keys.has("source"))
        keys.fail_missing("source", "the folder, .c file or ELF file of the notification point's program");
    const std::string stored = "firmware-np.elf";
    const std::vector<Rate> ports = sample_ports(*scenario.wiring);
    const auto choice = std::make_shared<FirmwareChoice>(
        read_source(keys, scenario, FirmwareRole::notification_point), 0, ports);
    scenario.files[stored] = choice->file().image->file;
    keys.record("source", stored);
    for (Section& mailbox : keys.tables("mailbox")) {
        choice->send_at_start(read_mailbox_request(mailbox), mailbox.origin());
        mailbox.finish();
    }
    keys.finish();
    choice->started(ports);
    scenario.fabric.nic.notification_point = [choice](std::span<const Rate> rates) {
        return choice->started(rates);
    };
}

}  // namespace

FirmwareRequest read_firmware_request(Section& keys) {
    const Value* given = keys.take("source");
    FirmwareRequest source{given != nullptr ? Section::read<std::string>(*given, keys.name_of("source"), {})
                                            : std::string{default_firmware},
                           given != nullptr ? given->base_folder() : fs::path{}, keys.origin("source")};
    for (const std::string& folder : keys.texts("include")) {
        source.includes.push_back(keys.take("include")->base_folder() / folder);
    }
    source.defines = keys.texts("define");
    // This key is not recorded, since it changes nothing in a result.
    const Value* debug = keys.take("debug");
    source.debug = debug != nullptr && Section::read<bool>(*debug, keys.name_of("debug"), {});
    return source;
}

std::uint32_t read_firmware_choice(Section& keys, Scenario& scenario, const FirmwareChoice* base) {
    const auto index = static_cast<std::uint32_t>(scenario.firmware.size());
    FirmwareFile file = base == nullptr || keys.has("source") ? read_source(keys, scenario) : base->file();
    const std::string stored = index == 0 ? "firmware.elf" : fmt::format("firmware-{}.elf", index);
    scenario.files[stored] = file.image->file;
    keys.take("source");
    const Value::Basis source_basis = keys.record("source", stored).basis;
    file.name = printable(keys.get("name", file.name));
    // The stored file's own name says nothing, so the name must last as long as the source does.
    if (!keys.has("name")) keys.resolved().find("name")->basis = source_basis;

    const std::uint32_t slot = scenario.fabric.nic.cluster.algo_slot;
    const std::vector<Rate> ports = sample_ports(*scenario.wiring);
    const auto choice =
        std::make_shared<FirmwareChoice>(std::move(file), slot, ports, scenario.fabric.nic.cluster.threads());
    read_parameters(
        keys, *choice, inherited_parameters(keys, base),
        base == nullptr || keys.has("source") ? *scenario.parameter_owners : owners_for(*base, scenario),
        scenario);
    // A refused parameter is bad input, so it must show now.
    choice->started(ports);
    scenario.firmware.push_back(choice);
    return index;
}

void read_firmware(Section keys, Scenario& scenario) {
    // On real NICs the checked build would take real time, and so change the figures.
    const std::optional<bool> check = keys.find<bool>("check");
    scenario.checks_firmware = check.value_or(!scenario.backend->uses_real_nics);
    if (check == false) scenario.notes.emplace_back("the firmware is not checked for undefined behaviour");
    scenario.firmware_of_host.assign(scenario.topology().hosts,
                                     read_firmware_choice(keys, scenario, nullptr));
    for (Section& other : keys.tables("override")) {
        // A share may be 0%, so that a sweep can start with no rollout.
        std::optional<std::vector<HostId>> hosts = find_host_share(other, "hosts", scenario.topology());
        const bool is_share = hosts.has_value();
        if (!is_share) {
            hosts = find_hosts(other, "hosts", scenario.topology());
            if (!hosts || hosts->empty()) other.fail_missing("hosts", R"(hosts = [0, 1], or hosts = "50%")");
        }
        const std::uint32_t index = read_firmware_choice(other, scenario, scenario.firmware[0].get());
        other.finish();
        // Each share holds every smaller one, which is easy to miss when two are meant to be apart.
        const auto is_taken = [&](HostId host) { return scenario.firmware_of_host[host] != 0; };
        if (const auto taken = std::ranges::count_if(*hosts, is_taken); is_share && taken != 0) {
            scenario.notes.push_back(fmt::format(
                R"({}: this takes {} from an earlier override; a stage such as "25%-50%" has others)",
                other.origin("hosts").text(), counted(static_cast<std::uint64_t>(taken), "host")));
        }
        for (const HostId host : *hosts) {
            scenario.firmware_of_host[scenario.topology().nic_owner(host)] = index;
        }
    }
    read_host_calls(keys, scenario, sample_ports(*scenario.wiring));
    if (keys.take("np") != nullptr) read_notification_point(keys.table("np"), scenario);
    keys.finish();
}

}  // namespace pcclab
