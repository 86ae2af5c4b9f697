#include "bench/figures.hpp"

#include <fmt/core.h>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pcclab {

void keep_best(std::optional<ResourceUsage>& best, const ProgramOutput& finished,
               const std::string& program) {
    if (finished.status != 0) {
        const std::string_view output = trim(finished.output);
        throw InputError({program},
                         fmt::format("it ended with status {}: {}", finished.status,
                                     printable(output.substr(output.rfind('\n') + 1))),
                         "check that it runs by itself");
    }
    if (!best || finished.usage.wall_s < best->wall_s) best = finished.usage;
}

ResourceUsage time_pcclab(std::vector<std::string> arguments, const std::filesystem::path& folder,
                          int repeat) {
    const std::string name = "pcclab " + arguments.at(0);
    arguments.insert(arguments.begin(), std::filesystem::canonical("/proc/self/exe"));
    std::optional<ResourceUsage> best;
    for (int round = 0; round < repeat; ++round) keep_best(best, run_program(arguments, folder), name);
    return best.value();
}

}  // namespace pcclab
