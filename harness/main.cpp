#include <malloc.h>

#include "cli/commands.hpp"

int main(int argc, char** argv) {
#ifdef M_MMAP_THRESHOLD
    // Fixing the threshold at its default makes glibc give large blocks back when they are freed. Otherwise
    // it soon keeps them, and thousands of growing tables leave holes that add up to 6% to a run's peak.
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
#endif
    return pcclab::run_command_line({argv, static_cast<std::size_t>(argc)}, pcclab::add_commands);
}
