#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <span>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// Declares the commands and their options, and holds what the user gave.
class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "pcclab " PCCLAB_VERSION);
        app_.footer(
            "Exit status: 0 done, 1 a check failed, 2 bad input, 3 the firmware faulted, 4 the run stalled, "
            "130 interrupted.");
        add_run();
        add_compare();
        add_inspect();
        add_firmware();
        add_report();
        add_validate();
        add_bench();
    }

    int execute(std::span<char*> words) {
        const bool json =
            std::ranges::any_of(words, [](const char* word) { return std::string_view{word} == "--json"; });
        return guarded(json, [&] {
            try {
                app_.parse(static_cast<int>(words.size()), words.data());
            } catch (const CLI::Success& request) {
                return app_.exit(request);
            } catch (const CLI::ParseError& error) {
                throw InputError({}, error.what(), "add --help to see the commands and options");
            }
            if (action_) return action_();
            std::fputs(app_.help().c_str(), stderr);
            return exit_status::bad_input;
        });
    }

private:
    CLI::App& add_command(CLI::App& parent, const char* name, const char* about,
                          std::function<int()> action) {
        CLI::App& command = *parent.add_subcommand(name, about);
        command.callback([this, chosen = std::move(action)] { action_ = chosen; });
        command.add_flag("--json", output_.json, "Print one JSON document and nothing else");
        return command;
    }

    /// Each use takes one value, so that a file name may follow it.
    static CLI::Option* add_repeatable(CLI::App& command, const char* name, std::vector<std::string>& values,
                                       const char* type, const std::string& about) {
        return command.add_option(name, values, about)->type_name(type)->allow_extra_args(false);
    }

    static std::string firmware_help() {
        return "A folder of sources, a .c file, an ELF file, or one of " +
               join(builtin_firmware_names(), ", ");
    }

    void add_compiler_options(CLI::App& command) {
        add_repeatable(command, "-I", request_.includes, "DIR",
                       "A folder to search for the firmware's headers");
        add_repeatable(command, "-D", request_.defines, "NAME[=VALUE]", "A macro for the firmware's sources");
    }

    void add_scenario_options(CLI::App& command) {
        command.add_option("--workload", request_.workload, "A SimAI workload to run")->type_name("FILE");
        command
            .add_option("--topology", request_.topology,
                        "A SimAI or HPCC topology; without it, a workload gets a fabric that fits")
            ->type_name("FILE");
        command.add_option("--config", request_.config, "SimAI.conf, for the switches, NICs and DCQCN")
            ->type_name("FILE");
        command.add_option("--gpus", request_.gpus, "How many GPUs run the workload")->type_name("N");
        add_repeatable(command, "--set", request_.settings, "KEY=VALUE",
                       "Any scenario key, such as nic.cores=2, firmware.params.beta=0.99 or job.0.size=1GB");
        command.add_option("--seed", request_.seed, "In place of the scenario's seed")->type_name("N");
        command.add_option("--out", output_.out, "The result folder; by default a new one under results/")
            ->type_name("DIR");
        command.add_option("--backend", "What carries the traffic")
            ->type_name("NAME")
            ->check(CLI::IsMember({"packet"}));
        command.add_option("--core", "What executes the firmware")
            ->type_name("NAME")
            ->check(CLI::IsMember({"fast"}));
        command.add_option("--threads", "The most threads to use; a run uses one")
            ->type_name("N")
            ->check(CLI::Range(1, 1024));
        add_compiler_options(command);
    }

    void add_run() {
        CLI::App& command =
            add_command(app_, "run", "Run a scenario, an HPCC configuration or a SimAI workload",
                        [this] { return run_command(request_, output_); });
        command
            .add_option("FILE", request_.file,
                        "A TOML scenario, an HPCC configuration, or a result folder to repeat")
            ->type_name("");
        command.add_option("--firmware", request_.firmware, firmware_help())->type_name("SOURCE");
        add_scenario_options(command);
    }

    void add_compare() {
        CLI::App& command =
            add_command(app_, "compare", "Set runs side by side, in one table and one report",
                        [this] { return compare_command(request_, files_, firmware_, output_); });
        command
            .add_option("INPUT", files_,
                        "One scenario to run under each firmware, or two or more result folders")
            ->type_name("");
        add_repeatable(command, "--firmware", firmware_, "SOURCE", firmware_help());
        add_scenario_options(command);
    }

    void add_inspect() {
        CLI::App& command = add_command(app_, "inspect", "Say what a file is and what was understood of it",
                                        [this] { return inspect_command(files_, output_.json); });
        command.add_option("FILE", files_, "Any file or folder that pcclab reads")->type_name("")->required();
    }

    void add_firmware() {
        CLI::App& group =
            *app_.add_subcommand("firmware", "The firmware author's tools")->require_subcommand(1);
        CLI::App& build = add_command(group, "build", "Compile firmware to an ELF file",
                                      [this] { return firmware_build_command(request_, output_); });
        CLI::App& info = add_command(group, "info", "List a firmware's parameters and counters",
                                     [this] { return firmware_info_command(request_, output_.json); });
        for (CLI::App* command : {&build, &info}) {
            command->add_option("SOURCE", request_.firmware, firmware_help())->type_name("")->required();
            add_compiler_options(*command);
        }
        build.add_option("-o,--out", output_.out, "The file to write; by default NAME.elf")->type_name("ELF");
    }

    void add_report() {
        CLI::App& command = add_command(app_, "report", "Write a result's report.html again",
                                        [this] { return report_command(request_.file, output_.json); });
        command.add_option("RESULT", request_.file, "The folder of a run")->type_name("")->required();
    }

    void add_validate() {
        CLI::App& command = add_command(app_, "validate",
                                        "Check the model against ns-3, the fluid models and the Barre paper",
                                        [this] { return validate_command(validate_, output_); });
        command.add_flag("--quick", validate_.quick, "Only the checks that take a few seconds");
        command
            .add_option("--only", validate_.only,
                        "Only the checks with this in their names, such as ns3 or figure-15")
            ->type_name("TEXT");
        add_repeatable(command, "--set", validate_.settings, "KEY=VALUE",
                       "A scenario key for every run, to see what the verdicts rest on");
        command
            .add_option("--out", output_.out,
                        "The folder for the table and plots; by default a new one under results/")
            ->type_name("DIR");
    }

    void add_bench() {
        CLI::App& command = add_command(app_, "bench", "Measure speed and memory on this machine",
                                        [this] { return bench_command(bench_, output_.json); });
        bench_.cases = {"perm128", "perm1024"};
        add_repeatable(command, "--case", bench_.cases, "NAME", "Only this case")
            ->check(CLI::IsMember(std::vector{bench_.cases}));
        command
            .add_option("--peer,--htsim,PEER", bench_.peer,
                        "The path of htsim_roce, to time on the same cases")
            ->type_name("PROGRAM")
            ->check(CLI::ExistingFile.description(""));
        command.add_option("--repeat", bench_.repeat, "Tries of each, of which the best counts")
            ->type_name("N")
            ->check(CLI::Range(1, 100))
            ->capture_default_str();
    }

    CLI::App app_{"Runs NIC congestion-control firmware, as RISC-V machine code, in a simulated AI fabric.",
                  "pcclab"};
    std::function<int()> action_;
    ScenarioRequest request_;
    OutputOptions output_;
    ValidateOptions validate_;
    BenchOptions bench_;
    std::vector<std::string> files_;
    std::vector<std::string> firmware_;
};

}  // namespace
}  // namespace pcclab

// NOLINTNEXTLINE(bugprone-exception-escape): only declaring an option wrongly throws outside guarded()
int main(int argc, char** argv) {
    return pcclab::CommandLine{}.execute({argv, static_cast<std::size_t>(argc)});
}
