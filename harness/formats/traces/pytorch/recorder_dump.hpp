// Reads one rank's dump of PyTorch's flight recorder. A pickle and JSON have the same keys.
#pragma once

#include <map>

#include "formats/traces/pytorch/torch_calls.hpp"

namespace pcclab {

/// What a dump says beside its calls.
struct RecorderDump {
    /// The ranks of each group in `pg_config`, by its name. The default group may list none.
    std::map<std::string, std::vector<std::uint32_t>> configs;
    /// Whether the group in each slot is the default one.
    std::vector<bool> is_default;
    /// For each launch, the time since the rank's earlier ones had all ended. It is 0 where that is unknown.
    std::vector<Time> gaps;
    std::size_t entries = 0;
    std::size_t timed = 0;
    std::size_t completed = 0;
    std::size_t of_gloo = 0;
    /// This counts the batches of which only the closing entry is there.
    std::size_t empty_batches = 0;
};

/// Adds the file's rank to the capture, with groups that have only names. Throws InputError.
RecorderDump read_recorder_dump(const fs::path& path, TorchCapture& capture);

}  // namespace pcclab
