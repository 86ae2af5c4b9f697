// Each command declares its own options, in its own file.
#pragma once

#include "cli/command.hpp"

namespace pcclab {

void add_run_command(const Command& program);
void add_compare_command(const Command& program);
void add_inspect_command(const Command& program);
void add_firmware_commands(const Command& program);
void add_topology_commands(const Command& program);
void add_workload_commands(const Command& program);
void add_testbed_commands(const Command& program);
void add_report_command(const Command& program);
void add_validate_command(const Command& program);
void add_bench_command(const Command& program);

}  // namespace pcclab
