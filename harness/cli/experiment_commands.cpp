#include "cli/experiment_commands.hpp"

namespace pcclab {

void add_experiment_commands(const Command& program) {
    add_sweep_command(program);
    add_tune_command(program);
    add_serve_command(program);
    add_metrics_command(program);
}

}  // namespace pcclab
