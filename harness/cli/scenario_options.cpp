#include "cli/scenario_options.hpp"

#include <fmt/core.h>
#include "cli/core_options.hpp"
#include "document/toml_text.hpp"
#include "support/named.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

auto shorthand_for(ScenarioRequest& request, const std::string& key) {
    return [&request, key](const std::string& value) { request.shorthands.push_back(key + '=' + value); };
}

/// Quotes the value, since a host or a file may be called 10 or true.
auto text_shorthand_for(ScenarioRequest& request, const std::string& key) {
    return
        [take = shorthand_for(request, key)](const std::string& text) { take(to_inline_toml(Value{text})); };
}

}  // namespace

std::string firmware_help() {
    return "A folder of sources, a .c file, an ELF file, or one of " + join(builtin_firmware_names(), ", ");
}

void add_compiler_options(const Command& command, ScenarioRequest& request) {
    command.option("-I", request.includes, "DIR", "A folder to search for the firmware's headers");
    command.option("-D", request.defines, "NAME[=VALUE]", "A macro for the firmware's sources");
}

void add_testbed_options(const Command& command, ScenarioRequest& request) {
    command.option("--hosts", text_shorthand_for(request, "testbed.hosts"), "A,B",
                   "Real NICs: start the ranks on these hosts over ssh; A:8 takes eight of them");
    command
        .option("--hostfile", text_shorthand_for(request, "testbed.hostfile"), "FILE",
                "Real NICs: the same from a file, with `HOST [slots=N] [device=NAME]` on each line")
        .input();
    command.option("--device", text_shorthand_for(request, "testbed.device"), "A,B",
                   "Real NICs: the RDMA devices, which a host's ranks take in turn; by default its fastest");
    command.option("--ib-port", shorthand_for(request, "testbed.port"), "N", "Real NICs: the device's port");
    command.option("--gid-index", shorthand_for(request, "testbed.gid_index"), "N",
                   "Real NICs: the GID; by default the first RoCEv2 one with an IPv4 address");
    command.option(
        "--traffic-class", shorthand_for(request, "testbed.traffic_class"), "N",
        "Real NICs: the ToS byte; by default that of the job's priority, which is 106 for priority 3");
}

void add_scenario_options(const Command& command, ScenarioOptions& options) {
    ScenarioRequest& request = options.request;
    command.option("--workload", request.workload, "FILE", "A SimAI workload or a trace to run").input();
    command.option("--format", request.format, "NAME",
                   "The workload's format, as `pcclab inspect` names them, in place of recognising it");
    command
        .option("--topology", request.topology, "FILE",
                "Another simulator's topology, or a scenario to take it from; without it, a workload gets a "
                "fabric that fits")
        .scenario();
    command
        .option("--config", request.config, "FILE",
                "SimAI.conf, for the switches, NICs and DCQCN; or a busbw.yaml to time collectives by")
        .input();
    command.option("--gpus", request.gpus, "N", "How many GPUs run the workload");
    command
        .option("--with", request.fragments, "FILE",
                "A TOML fragment to lay over the scenario, as `testbed calibrate` and `snapshot` write")
        .input();
    command.option("--set", request.settings, "KEY=VALUE",
                   "Any scenario key, such as nic.cores=2, firmware.params.beta=0.99 or job.0.size=1GB");
    command.option("--seed", request.seed, "N", "In place of the scenario's seed");
    command.option("--out", options.out, "DIR", "The result folder; by default a new one under results/");
    std::vector<std::string> gives;
    for (const Backend& backend : backends())
        gives.push_back(fmt::format("{}: {}", backend.name, backend.description));
    command
        .option("--backend", shorthand_for(request, "backend"), "NAME",
                "What runs the scenario (" + join(gives, "; ") + ')')
        .one_of(names_in(backends()));
    add_testbed_options(command, request);
    command
        .option("--control", shorthand_for(request, "testbed.control"), "NAME",
                "Real NICs: rates are the card's own, the firmware's in software, or a PCC slot's")
        .one_of({"plain", "firmware", "native"});
    command.flag(
        "--verify", [&request] { request.shorthands.emplace_back("testbed.verify=true"); },
        "Real NICs: check every byte that arrives");
    command.flag(
        "--apply", [&request] { request.shorthands.emplace_back("testbed.apply=true"); },
        "Real NICs: give the cards the scenario's settings for the run, and restore them afterwards");
    add_core_options(command, request);
    command
        .option("--threads", request.threads, "N",
                "Threads for each packet run, which change no result; by default what is fastest")
        .within(1, 1024);
    add_compiler_options(command, request);
}

}  // namespace pcclab
