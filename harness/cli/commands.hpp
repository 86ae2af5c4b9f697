// Each command declares its own options, in its own file.
#pragma once

#include "cli/command.hpp"

namespace pcclab {

void add_run_command(const Command& program);
void add_compare_command(const Command& program);
void add_explain_command(const Command& program);
void add_sweep_command(const Command& program);
void add_tune_command(const Command& program);
void add_serve_command(const Command& program);
void add_metrics_command(const Command& program);
void add_inspect_command(const Command& program);
void add_scenario_commands(const Command& program);
void add_firmware_commands(const Command& program);
void add_topology_commands(const Command& program);
void add_workload_commands(const Command& program);
void add_testbed_commands(const Command& program);
void add_report_command(const Command& program);
void add_validate_command(const Command& program);
void add_bench_command(const Command& program);
void add_worker_command(const Command& program);
void add_help_commands(const Command& program);

/// Adds all of the commands above.
void add_commands(const Command& program);

}  // namespace pcclab
