#include "formats/topology_file.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "formats/text/line_reader.hpp"

namespace pcclab {
namespace {

using namespace fabric;

enum class NodeRole : std::uint8_t { host, network_switch, nvswitch };

class TopologyReader {
public:
    explicit TopologyReader(const fs::path& path) : lines_(path) {}

    TopologyFile read() {
        read_header();
        read_switch_ids();
        number_nodes();
        for (std::int64_t row = 0; row < links_; ++row) {
            lines_.next_row(row, links_, "links");
            read_link();
        }
        // A GPU's NVLinks add up. A message crosses two of them.
        if (first_gpu_nvlink_) topology().nvlink = {first_gpu_nvlink_->rate, 2 * first_gpu_nvlink_->delay};
        if (!first_gpu_nvlink_) topology().gpus_per_server = 1;
        file_.surplus_rows = lines_.count_surplus_rows();
        return std::move(file_);
    }

private:
    Topology& topology() { return file_.topology; }

    void read_header() {
        lines_.next();
        file_.is_simai = lines_.fields().size() > 3;
        lines_.expect_fields(
            file_.is_simai ? 5 : 3, 6,
            "nodes switches links` (HPCC) or `nodes gpus_per_server nvswitches switches links gpu_type");
        const std::int64_t nodes =
            lines_.integer(0, "the node count", 1, std::int64_t{2} * max_hosts + max_switches);
        roles_.resize(static_cast<std::size_t>(nodes));
        if (file_.is_simai) {
            topology().gpus_per_server =
                static_cast<std::uint32_t>(lines_.integer(1, "the GPUs per server", 1, max_gpus_per_server));
            nvswitches_ = lines_.integer(2, "the NVSwitch count", 0, nodes - 1);
            if (lines_.fields().size() == 6) file_.gpu_type = printable(lines_.fields()[5]);
        }
        const std::size_t field = file_.is_simai ? 3 : 1;
        switches_ = lines_.integer(field, "the switch count", 0,
                                   std::min<std::int64_t>(max_switches, nodes - 1 - nvswitches_));
        links_ = lines_.integer(field + 1, "the link count", 0, max_links);
        if (nodes - switches_ - nvswitches_ > max_hosts) {
            lines_.fail("there are too many hosts", fmt::format("use at most {}", max_hosts));
        }
    }

    /// The ids may run over several lines. Those of the NVSwitches come first.
    void read_switch_ids() {
        const std::int64_t count = nvswitches_ + switches_;
        for (std::int64_t seen = 0; seen < count;) {
            lines_.next_row(seen, count, "switch ids");
            if (seen + std::ssize(lines_.fields()) > count) {
                lines_.fail(fmt::format("the header counts {}, and the ids do not come to that",
                                        counted(count, "switch")),
                            "list each switch's id once, or correct the count");
            }
            for (std::size_t field = 0; field < lines_.fields().size(); ++field, ++seen) {
                NodeRole& role = roles_[node_id(field, "a switch id")];
                if (role != NodeRole::host) {
                    lines_.fail(fmt::format("switch {} is listed twice", lines_.fields()[field]),
                                "list each switch's id once");
                }
                role = seen < nvswitches_ ? NodeRole::nvswitch : NodeRole::network_switch;
            }
        }
    }

    void number_nodes() {
        node_of_.resize(roles_.size());
        for (const NodeRole role : {NodeRole::host, NodeRole::network_switch}) {
            for (std::uint32_t id = 0; id < roles_.size(); ++id) {
                if (roles_[id] != role) continue;
                node_of_[id] = topology().nodes();
                topology().file_ids.push_back(id);
                ++(role == NodeRole::host ? topology().hosts : topology().switches);
            }
        }
        degrees_.resize(roles_.size());
        server_of_nvswitch_.resize(roles_.size());
    }

    std::size_t node_id(std::size_t field, std::string_view what) const {
        return static_cast<std::size_t>(lines_.integer(field, what, 0, std::ssize(roles_) - 1));
    }

    void read_link() {
        lines_.expect_fields(4, 5, "node node rate delay error_rate");
        const std::size_t a = node_id(0, "the first node");
        const std::size_t b = node_id(1, "the second node");
        if (a == b) {
            lines_.fail(fmt::format("the link joins node {} to itself", a),
                        "remove it, or name another node");
        }
        const bool is_nvlink = roles_[a] == NodeRole::nvswitch || roles_[b] == NodeRole::nvswitch;
        const Link link{node_of_[a], node_of_[b], lines_.quantity(2, "the rate", slowest_link, fastest_link),
                        lines_.quantity(3, "the delay", is_nvlink ? Time{} : shortest_delay, longest_delay),
                        lines_.fields().size() == 5 ? lines_.number(4, "the error rate", 0, 1) : 0};
        if (is_nvlink) {
            add_nvlink(roles_[a] == NodeRole::nvswitch ? b : a, roles_[a] == NodeRole::nvswitch ? a : b,
                       link);
            return;
        }
        for (const std::size_t id : {a, b}) {
            const std::uint32_t most =
                roles_[id] == NodeRole::host ? max_ports_per_host : max_ports_per_switch;
            if (++degrees_[id] > most) {
                lines_.fail(fmt::format("node {} has more than {} links", id, most),
                            "remove some; if it is a switch, list it among the switch ids");
            }
        }
        topology().links.push_back(link);
    }

    void add_nvlink(std::size_t gpu, std::size_t nvswitch, const Link& link) {
        if (roles_[gpu] != NodeRole::host) {
            lines_.fail("an NVSwitch is linked to a switch", "link NVSwitches to GPUs only");
        }
        const std::uint32_t server = topology().server_of(node_of_[gpu]);
        std::optional<std::uint32_t>& known = server_of_nvswitch_[nvswitch];
        if (known.value_or(server) != server) {
            lines_.fail(fmt::format("NVSwitch {} joins GPUs of two servers", nvswitch),
                        "number each server's GPUs together, and check the GPUs per server in the header");
        }
        known = server;
        if (first_gpu_nvlink_ && gpu != first_gpu_) return;
        first_gpu_ = gpu;
        first_gpu_nvlink_ = {link.rate + (first_gpu_nvlink_ ? first_gpu_nvlink_->rate : Rate{}), link.delay};
    }

    LineReader lines_;
    TopologyFile file_;
    std::int64_t nvswitches_ = 0;
    std::int64_t switches_ = 0;
    std::int64_t links_ = 0;
    // These four are indexed by the file's node ids.
    std::vector<NodeRole> roles_;
    std::vector<NodeId> node_of_;
    std::vector<std::uint32_t> degrees_;
    std::vector<std::optional<std::uint32_t>> server_of_nvswitch_;
    std::size_t first_gpu_ = 0;
    std::optional<NvLink> first_gpu_nvlink_;
};

FileDescription describe_topology_file(const fs::path& path) {
    const TopologyFile file = read_topology_file(path);
    FileDescription json = describe_fabric_size(file.topology);
    if (file.is_simai) json["gpu_type"] = file.gpu_type;
    json["surplus_rows"] = file.surplus_rows;
    return json;
}

}  // namespace

TopologyFile read_topology_file(const fs::path& path) {
    return TopologyReader{path}.read();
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

const FileFormat hpcc_topology_format{
    .name = "hpcc-topology",
    .title = "HPCC's topology",
    .match_start = [](const FileStart& start) { return start.match_number_row(3); },
    .describe = describe_topology_file};

const FileFormat simai_topology_format{
    .name = "simai-topology",
    .title = "SimAI's topology",
    .match_start = [](const FileStart& start) { return start.match_number_row(6); },
    .describe = describe_topology_file};

}  // namespace pcclab
