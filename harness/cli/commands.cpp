#include "cli/commands.hpp"

namespace pcclab {

void add_commands(const Command& program) {
    add_run_command(program);
    add_compare_command(program);
    add_explain_command(program);
    add_sweep_command(program);
    add_tune_command(program);
    add_serve_command(program);
    add_metrics_command(program);
    add_inspect_command(program);
    add_scenario_commands(program);
    add_firmware_commands(program);
    add_topology_commands(program);
    add_workload_commands(program);
    add_testbed_commands(program);
    add_report_command(program);
    add_validate_command(program);
    add_bench_command(program);
    add_worker_command(program);
    add_help_commands(program);
}

}  // namespace pcclab
