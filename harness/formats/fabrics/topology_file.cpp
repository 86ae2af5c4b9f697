#include "formats/fabrics/topology_file.hpp"

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "formats/format_table.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct TopologyFormat {
    const FileFormat* format;
    TopologyFile (*read)(const fs::path&);
};

constexpr auto topology_formats = std::to_array<TopologyFormat>({
    {&hpcc_topology_format, read_ns3_topology},
    {&simai_topology_format, read_ns3_topology},
    {&htsim_topology_format, read_htsim_topology},
    {&astra_network_format, read_astra_network},
});

const TopologyFormat* find_topology_format(const FileFormat& format) {
    const auto* found = std::ranges::find_if(
        topology_formats, [&](const TopologyFormat& row) { return *row.format == format; });
    return found == topology_formats.end() ? nullptr : found;
}

}  // namespace

bool is_topology_format(const FileFormat& format) {
    return find_topology_format(format) != nullptr;
}

TopologyFile read_topology_file(const fs::path& path) {
    // A file that is not recognised is most often a table of links with a broken header.
    const TopologyFormat* row = find_topology_format(detect_format(path));
    return row != nullptr ? row->read(path) : read_ns3_topology(path);
}

FileDescription describe_fabric_size(const fabric::Topology& topology) {
    std::set<Rate> rates;
    for (const fabric::Link& link : topology.links) rates.insert(link.rate);
    FileDescription json{{"gpus", topology.hosts},
                         {"gpus_per_server", topology.gpus_per_server},
                         {"switches", topology.bought_switches()},
                         {"links", topology.cables()},
                         {"link_rates", FileDescription::array()}};
    for (const Rate rate : rates) json["link_rates"].push_back(exact_text(rate));
    if (topology.gpus_per_server > 1) json["nvlink_rate"] = exact_text(topology.nvlink.rate);
    return json;
}

FileDescription describe_topology_file(const TopologyFile& file) {
    FileDescription json = describe_fabric_size(file.topology);
    if (!file.notes.empty()) json["notes"] = file.notes;
    if (!file.warnings.empty()) json["warnings"] = file.warnings;
    return json;
}

}  // namespace pcclab
