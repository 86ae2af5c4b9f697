// Writes a topology in the format of another tool.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scenario/topology/loaded_topology.hpp"
#include "system/files.hpp"

namespace pcclab {

struct ExportedTopology {
    std::string text;
    /// What the other tool will not reproduce of this fabric.
    std::vector<std::string> warnings;
};

struct TopologyExporter {
    std::string_view name;
    /// Throws InputError, at `origin`, if the format cannot hold the fabric.
    ExportedTopology (*write)(const LoadedTopology& loaded, const Origin& origin);
};

std::span<const TopologyExporter> topology_exporters();
/// Returns the format that the file's extension calls for, or else SimAI's.
const TopologyExporter& topology_exporter_for(const fs::path& file);

}  // namespace pcclab
