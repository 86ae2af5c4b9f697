#include "cli/scenario_options.hpp"

#include "cli/core_options.hpp"
#include "support/text.hpp"

namespace pcclab {

std::string firmware_help() {
    return "A folder of sources, a .c file, an ELF file, or one of " + join(builtin_firmware_names(), ", ");
}

void add_compiler_options(const Command& command, ScenarioRequest& request) {
    command.option("-I", request.includes, "DIR", "A folder to search for the firmware's headers");
    command.option("-D", request.defines, "NAME[=VALUE]", "A macro for the firmware's sources");
}

void add_scenario_options(const Command& command, ScenarioOptions& options) {
    ScenarioRequest& request = options.request;
    const auto setting = [&request](const std::string& key) {
        return [&request, key](const std::string& value) { request.shorthands.push_back(key + '=' + value); };
    };
    const auto ignore = [](const std::string& /*value*/) {};
    command.option("--workload", request.workload, "FILE", "A SimAI workload or a trace to run");
    command.option("--topology", request.topology, "FILE",
                   "A SimAI or HPCC topology; without it, a workload gets a fabric that fits");
    command.option("--config", request.config, "FILE",
                   "SimAI.conf, for the switches, NICs and DCQCN; or a busbw.yaml to time collectives by");
    command.option("--gpus", request.gpus, "N", "How many GPUs run the workload");
    command.option("--set", request.settings, "KEY=VALUE",
                   "Any scenario key, such as nic.cores=2, firmware.params.beta=0.99 or job.0.size=1GB");
    command.option("--seed", request.seed, "N", "In place of the scenario's seed");
    command.option("--out", options.out, "DIR", "The result folder; by default a new one under results/");
    command
        .option("--backend", setting("backend"), "NAME",
                "Every packet under firmware, or only max-min fair rates")
        .one_of({"packet", "flow"});
    add_core_options(command, request);
    command.option("--threads", ignore, "N", "The most threads to use; a run uses one").within(1, 1024);
    add_compiler_options(command, request);
}

}  // namespace pcclab
