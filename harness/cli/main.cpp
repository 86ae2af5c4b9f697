#include "cli/commands.hpp"
#include "cli/experiment_commands.hpp"

int main(int argc, char** argv) {
    using namespace pcclab;
    return run_command_line({argv, static_cast<std::size_t>(argc)}, [](const Command& program) {
        add_run_command(program);
        add_compare_command(program);
        add_experiment_commands(program);
        add_inspect_command(program);
        add_firmware_commands(program);
        add_topology_commands(program);
        add_workload_commands(program);
        add_testbed_commands(program);
        add_report_command(program);
        add_validate_command(program);
        add_bench_command(program);
    });
}
