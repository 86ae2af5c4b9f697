#include <fcntl.h>
#include <malloc.h>

#include <csignal>

#include "cli/commands.hpp"

int main(int argc, char** argv) {
#ifdef M_MMAP_THRESHOLD
    // Fixing the threshold at its default makes glibc give large blocks back when they are freed. Otherwise
    // it soon keeps them, and thousands of growing tables leave holes that add up to 6% to a run's peak.
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
#endif
    // A standard stream that was closed would lend its number to the next file, and output would land in
    // that.
    for (const int stream : {0, 1, 2}) {
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
    }
    // A limit on the size of files then fails the write, which is reported, and does not end the process.
    std::signal(SIGXFSZ, [](int) {});
    return pcclab::run_command_line({argv, static_cast<std::size_t>(argc)}, pcclab::add_commands);
}
