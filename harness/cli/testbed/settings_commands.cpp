// `testbed snapshot` and `testbed apply`, which work on one port of this host.
#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "backend/testbed/card/card_application.hpp"
#include "cli/console.hpp"
#include "cli/scenario_options.hpp"
#include "cli/testbed/testbed_commands.hpp"
#include "support/text.hpp"
#include "system/machine.hpp"
#include "system/output_file.hpp"

namespace pcclab {
namespace {

struct CardOptions {
    std::optional<std::uint32_t> given_pcc_port() const {
        return pcc_port != 0 ? std::optional{static_cast<std::uint32_t>(pcc_port)} : std::nullopt;
    }

    bool json = false;
    std::string device;
    /// These are 0 if they are not given.
    int port = 0;
    int pcc_port = 0;
};

struct SnapshotOptions : CardOptions {
    std::string out;
    std::string firmware;
    int slot = 0;
};

struct ApplyOptions : CardOptions {
    ScenarioRequest request;
    std::vector<std::string> command;
    bool pcc = false;
    bool dry_run = false;
    bool keep = false;
};

void add_card_options(const Command& command, CardOptions& options) {
    command.option("--device", options.device, "NAME",
                   "The RDMA device; by default the first of the fastest");
    command.option("--ib-port", options.port, "N", "The device's port").within(1, 255);
    command.option("--pcc-port", options.pcc_port, "N", "PPCC's local_port; by default 1").within(1, 255);
}

RdmaPort port_for(const CardOptions& options, TestbedChoice choice = {}) {
    if (!options.device.empty()) choice.devices = {options.device};
    if (options.port != 0) choice.port = options.port;
    return choose_rdma_port(choice).port;
}

int snapshot_command(const SnapshotOptions& options) {
    check_output(options.out);
    const RdmaPort port = port_for(options);
    const PccSlot slot =
        PccSlot::of(port, options.given_pcc_port().value_or(1), static_cast<std::uint32_t>(options.slot));
    const auto [fragment, notes] =
        options.firmware.empty() ? snapshot_dcqcn(port) : snapshot_pcc(port, slot, options.firmware);
    for (const std::string& note : notes) say("note", note);
    write_fragment(
        fragment, {fmt::format("The settings of {} on {}.", port.name(), machine_name())}, options.out,
        options.json,
        {{"host", machine_name()}, {"device", port.device}, {"port", port.number}, {"notes", notes}});
    return exit_status::done;
}

int apply_command(const ApplyOptions& options) {
    if (int{options.dry_run} + int{options.keep} + int{!options.command.empty()} > 1) {
        throw InputError({}, "--dry-run, --keep and a command exclude each other", "give one of them");
    }
    const Scenario scenario = load_scenario_to_apply(options.request, options.pcc, options.given_pcc_port());
    const RdmaPort port = port_for(options, *scenario.testbed);
    CardApplication application{scenario, port, options.dry_run};
    const CardPlan& plan = application.plan();
    for (const std::string& caveat : plan.caveats) say("warning", caveat);
    fmt::print(
        options.json ? stderr : stdout, "{} on {}{}", port.name(), machine_name(),
        plan.changes.empty() ? " has these settings already\n" : ":\n" + printable(plan.table().text(2)));
    std::fflush(stdout);

    int status = exit_status::done;
    if (options.keep) {
        application.keep();
        if (!plan.changes.empty()) say("note", "`pcclab testbed restore` puts the old values back");
    } else if (!options.dry_run) {
        status = application.hold_during(options.command, options.json ? STDERR_FILENO : STDOUT_FILENO, [&] {
            if (options.command.empty()) say("note", "the card has these settings until Ctrl-C");
        });
        say("restored", counted(plan.changes.size(), "setting"));
    }
    if (options.json) fmt::print("{}", to_text(application.to_json()));
    return status;
}

}  // namespace

void add_testbed_settings_commands(const Command& group) {
    group.add("snapshot", "Write a card's present settings as a scenario fragment", snapshot_command,
              [](const Command& command, SnapshotOptions& options) {
                  add_card_options(command, options);
                  command.option("-o,--out", options.out, "FILE", "Also write the fragment to this file");
                  command.option(
                      "--firmware", options.firmware, "SOURCE",
                      "Read the PCC slot that runs this firmware, in place of the card's own DCQCN");
                  command.option("--slot", options.slot, "N", "That slot").within(0, 7).show_default();
                  command.only_with({"--slot", "--pcc-port"}, {"--firmware"});
              });
    group.add("apply", "Give a card a scenario's settings, until a command ends or Ctrl-C", apply_command,
              [](const Command& command, ApplyOptions& options) {
                  command.option("FILE", options.request.file, "", "A scenario or a result folder")
                      .scenario()
                      .required();
                  command.option("COMMAND", options.command, "",
                                 "After --, what to run meanwhile; its status is this command's");
                  add_card_options(command, options);
                  command.option("--firmware", options.request.firmware, "SOURCE", firmware_help());
                  command
                      .option("--with", options.request.fragments, "FILE",
                              "A TOML fragment to lay over the scenario")
                      .input();
                  command.option("--set", options.request.settings, "KEY=VALUE",
                                 "Any scenario key, such as firmware.params.rpg_ai_rate=50Mbps");
                  command.flag("--pcc", options.pcc,
                               "Write to the PCC slot even if the firmware has DCQCN's parameters");
                  command.flag("--dry-run", options.dry_run, "Only show what would change");
                  command.flag("--keep", options.keep,
                               "End at once, and leave the settings until `testbed restore`");
              });
}

}  // namespace pcclab
