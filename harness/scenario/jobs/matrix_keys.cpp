#include "scenario/jobs/matrix_keys.hpp"

#include <fmt/core.h>

#include "formats/format_table.hpp"
#include "system/input_file.hpp"

namespace pcclab {

bool names_matrix(Section& keys) {
    if (!keys.has("file")) return false;
    const fs::path path = path_named(keys, "file");
    return is_input_file(path) && detect_format(path) == htsim_matrix_format;
}

HtsimMatrix read_matrix_keys(JobKeys& job) {
    const fs::path path = input_file(job.keys, "file", job.scenario);
    std::optional<Time> unit;
    job.keys.choice("start_unit", unit, {{std::nullopt, "auto"}, {Time{1}, "ps"}, {Time{1us}, "us"}});
    HtsimMatrix matrix = read_htsim_matrix(path, unit);
    if (matrix.nodes > job.hosts.size()) {
        throw InputError({path},
                         fmt::format("Nodes is {}, and the job has {} hosts", matrix.nodes, job.hosts.size()),
                         "use a larger topology, or correct the count");
    }
    const bool can_stop = job.keys.has("until") || job.scenario.duration != never;
    for (std::size_t i = 0; i < matrix.flows.size(); ++i) {
        Flow& flow = matrix.flows[i];
        if (flow.size == Flow::endless && !can_stop) {
            throw InputError({path, matrix.lines[i]}, "a flow of size 0 never ends",
                             "give the run a duration, as with --set duration=1ms");
        }
        flow.from = job.hosts[flow.from];
        flow.to = job.hosts[flow.to];
    }
    std::ranges::copy(matrix.notes, std::back_inserter(job.scenario.notes));
    std::ranges::copy(matrix.warnings, std::back_inserter(job.scenario.warnings));
    return matrix;
}

}  // namespace pcclab
