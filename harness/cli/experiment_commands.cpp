#include "cli/experiment_commands.hpp"

namespace pcclab {

void add_experiment_commands(const Command& program) {
    add_metrics_command(program);
}

}  // namespace pcclab
