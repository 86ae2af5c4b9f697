// The commands that make many runs, or show them to other tools.
#pragma once

#include "cli/command.hpp"

namespace pcclab {

void add_sweep_command(const Command& program);
void add_tune_command(const Command& program);
void add_serve_command(const Command& program);
void add_metrics_command(const Command& program);

/// All of those.
void add_experiment_commands(const Command& program);

}  // namespace pcclab
