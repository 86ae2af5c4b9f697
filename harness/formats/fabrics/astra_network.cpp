// The network file of ASTRA-sim's analytical back end. It is four YAML lists, each with an entry for each
// dimension. The NPUs form a grid whose first dimension counts fastest, and those that differ in one
// dimension alone are joined as that dimension says.
#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/fabrics/topology_file.hpp"
#include "formats/problem_list.hpp"
#include "support/named.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using namespace fabric;

enum class AstraShape : std::uint8_t { ring, fully_connected, one_switch };

constexpr auto astra_shapes =
    std::to_array<Named<AstraShape>>({{AstraShape::ring, "Ring"},
                                      {AstraShape::fully_connected, "FullyConnected"},
                                      {AstraShape::one_switch, "Switch"}});

struct AstraDimension {
    /// Returns the links of each NPU. A ring of two has one link.
    std::uint32_t ports() const {
        return shape == AstraShape::one_switch ? 1 : std::min(npus - 1, shape == AstraShape::ring ? 2 : npus);
    }

    AstraShape shape = AstraShape::ring;
    std::uint32_t npus = 2;
    Rate rate;
    Time delay{};
};

class AstraNetworkReader {
public:
    explicit AstraNetworkReader(const fs::path& path) : path_(path) {}

    TopologyFile read() {
        read_lists();
        dimensions_.resize(lists_.at("topology").size());
        for (std::size_t i = 0; i < dimensions_.size(); ++i) read_dimension(i);
        problems_.throw_if_any();
        build();
        return std::move(file_);
    }

    const std::vector<AstraDimension>& dimensions() const { return dimensions_; }

private:
    Origin origin_of(const YAML::Mark& mark) const {
        return {path_, static_cast<std::size_t>(mark.line + 1)};
    }

    YAML::Node parse() const {
        // YAML allows no tab before a key, and a tab means nothing else here.
        std::string text = read_text(path_, 64_KiB);
        std::ranges::replace(text, '\t', ' ');
        try {
            return YAML::Load(text);
        } catch (const YAML::Exception& error) {
            throw InputError(origin_of(error.mark), "this is not YAML: " + printable(error.msg),
                             "write lines such as `npus_count: [ 8, 4 ]`");
        }
    }

    void read_lists() {
        // Each dimension at least doubles the NPUs.
        constexpr std::size_t most_dimensions = 17;
        const std::vector<std::string> keys{"topology", "npus_count", "bandwidth", "latency"};
        const YAML::Node top = parse();
        if (!top.IsMap())
            throw InputError({path_}, "this is not a table of keys", "give " + join(keys, ", "));
        for (const auto& entry : top) {
            const std::string key = entry.first.Scalar();
            const Origin origin = origin_of(entry.first.Mark());
            if (std::ranges::count(keys, key) == 0) {
                problems_.add(origin, in_quotes(key) + " is not a key of ASTRA-sim's network",
                              suggest(key, keys));
            } else if (!lists_.emplace(key, entry.second).second) {
                problems_.add(origin, key + " is given twice", "keep one");
            } else if (!entry.second.IsSequence() || entry.second.size() == 0 ||
                       entry.second.size() > most_dimensions) {
                problems_.add(origin,
                              fmt::format("{} is not a list of 1 to {} entries", key, most_dimensions),
                              "put an entry for each dimension between [ and ]");
            }
        }
        for (const std::string& key : keys) {
            if (!lists_.contains(key)) problems_.add({path_}, key + " is missing", "add it");
        }
        problems_.throw_if_any();
        for (const auto& [key, list] : lists_) {
            if (const std::size_t wanted = lists_.at("topology").size(); list.size() != wanted) {
                problems_.add(
                    origin_of(list.Mark()),
                    fmt::format("{} has {}, and topology has {}", key, counted(list.size(), "value"), wanted),
                    "give one for each dimension");
            }
        }
        problems_.throw_if_any();
    }

    double number(const std::string& key, std::size_t index, std::string_view unit, double least,
                  double most) {
        const YAML::Node entry = std::as_const(lists_).at(key)[index];
        const double value = parse_number(entry.Scalar()).value_or(-1);
        if (value >= least && value <= most && (unit != "NPUs" || value == std::floor(value))) return value;
        problems_.add(origin_of(entry.Mark()), fmt::format("{} has {}", key, in_quotes(entry.Scalar())),
                      fmt::format("write a number of {} from {} to {}", unit, least, most));
        return least;
    }

    void read_dimension(std::size_t index) {
        AstraDimension& dimension = dimensions_[index];
        const YAML::Node name = std::as_const(lists_).at("topology")[index];
        if (const Named<AstraShape>* shape = row_named(astra_shapes, name.Scalar())) {
            dimension.shape = shape->value;
        } else {
            problems_.add(origin_of(name.Mark()), "topology has " + in_quotes(name.Scalar()),
                          suggest(name.Scalar(), names_in(astra_shapes)));
        }
        dimension.npus = static_cast<std::uint32_t>(number("npus_count", index, "NPUs", 2, max_hosts));
        dimension.rate = Rate{std::llround(
            8e9 * number("bandwidth", index, "GB/s", slowest_link.gbps() / 8, fastest_link.gbps() / 8))};
        dimension.delay = Time{std::llround(1e3 * number("latency", index, "ns", 1, 1e8))};
    }

    void check_size(std::span<const AstraDimension> network) const {
        double npus = 1;
        for (const AstraDimension& dimension : dimensions_) npus *= dimension.npus;
        double ports = 0, links = 0, switches = 0;
        for (const AstraDimension& dimension : network) {
            const bool is_switch = dimension.shape == AstraShape::one_switch;
            ports += dimension.ports();
            links += npus * dimension.ports() / (is_switch ? 1 : 2);
            switches += is_switch ? npus / dimension.npus : 0;
        }
        const Origin origin = origin_of(lists_.at("npus_count").Mark());
        const auto check = [&](double count, std::uint32_t most, std::string_view what) {
            if (count <= most) return;
            throw InputError(origin, fmt::format("this comes to {:.0f} {}", count, what),
                             fmt::format("stay within {}", most));
        };
        check(npus, max_hosts, "NPUs");
        check(ports, max_ports_per_host, "links for each NPU");
        check(links, max_links, "links");
        check(switches, max_switches, "switches");
    }

    /// Joins the NPUs `first`, `first` + `stride` and so on.
    void join_group(const AstraDimension& dimension, HostId first, std::uint32_t stride) {
        Topology& topology = file_.topology;
        const auto link = [&](std::uint32_t place, NodeId other) {
            topology.links.push_back({first + place * stride, other, dimension.rate, dimension.delay});
        };
        for (std::uint32_t place = 0; place < dimension.npus; ++place) {
            if (dimension.shape == AstraShape::one_switch) {
                link(place, topology.nodes());
            } else if (dimension.shape == AstraShape::ring && dimension.npus > 2) {
                link(place, first + (place + 1) % dimension.npus * stride);
            } else {
                for (std::uint32_t other = place + 1; other < dimension.npus; ++other)
                    link(place, first + other * stride);
            }
        }
        if (dimension.shape == AstraShape::one_switch) ++topology.switches;
    }

    void build() {
        Topology& topology = file_.topology;
        std::span<const AstraDimension> network = dimensions_;
        const AstraDimension& inner = dimensions_.front();
        if (network.size() > 1 && inner.shape == AstraShape::one_switch &&
            inner.npus <= max_gpus_per_server) {
            topology.gpus_per_server = inner.npus;
            topology.nvlink = {inner.rate, 2 * inner.delay};
            network = network.subspan(1);
            file_.notes.push_back(fmt::format(
                "{}: the first dimension runs as the NVLink of servers of {} GPUs", path_, inner.npus));
        }
        check_size(network);
        topology.hosts = 1;
        for (const AstraDimension& dimension : dimensions_) topology.hosts *= dimension.npus;
        std::uint32_t stride = topology.gpus_per_server;
        for (const AstraDimension& dimension : network) {
            for (HostId host = 0; host < topology.hosts; ++host) {
                if (host / stride % dimension.npus == 0) join_group(dimension, host, stride);
            }
            stride *= dimension.npus;
        }
        file_.notes.push_back(fmt::format(
            "{}: a GB/s is 10^9 bytes a second here, and 2^30 in ASTRA-sim's own model, whose links are "
            "therefore 7% faster",
            path_));
    }

    std::string path_;
    ProblemList problems_;
    std::map<std::string, YAML::Node> lists_;
    std::vector<AstraDimension> dimensions_;
    TopologyFile file_;
};

FormatMatch match_astra_line(const FileLine& line) {
    const std::string_view word = line.words.empty() ? "" : line.words[0];
    return word == "npus_count" || word.starts_with("npus_count:") ? FormatMatch::certain_if_first
                                                                   : FormatMatch::none;
}

FileDescription describe_astra_network(const fs::path& path) {
    AstraNetworkReader reader{path};
    FileDescription json = describe_topology_file(reader.read());
    for (const AstraDimension& dimension : reader.dimensions()) {
        json["dimensions"].push_back(fmt::format("{} of {} NPUs at {} GB/s and {}",
                                                 name_in(astra_shapes, dimension.shape), dimension.npus,
                                                 dimension.rate.gbps() / 8, rounded_text(dimension.delay)));
    }
    return json;
}

}  // namespace

TopologyFile read_astra_network(const fs::path& path) {
    return AstraNetworkReader{path}.read();
}

const FileFormat astra_network_format{.name = "astra-network",
                                      .title = "ASTRA-sim's network",
                                      .match_line = match_astra_line,
                                      .describe = describe_astra_network};

}  // namespace pcclab
