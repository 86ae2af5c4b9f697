#include "cli/commands.hpp"

int main(int argc, char** argv) {
    return pcclab::run_command_line({argv, static_cast<std::size_t>(argc)}, pcclab::add_commands);
}
