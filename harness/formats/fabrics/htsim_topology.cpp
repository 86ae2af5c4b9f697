// htsim's .topo file, which gives a fat-tree of two or three tiers by its switches' radices.
#include <fmt/core.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "formats/fabrics/htsim_matrix.hpp"
#include "formats/fabrics/topology_file.hpp"
#include "formats/problem_list.hpp"
#include "formats/text/line_reader.hpp"
#include "support/named.hpp"

namespace pcclab {
namespace {

using namespace fabric;

struct TopoKey {
    std::string_view name;
    bool is_of_tier;
    bool is_whole;
    double least;
    double most;
};

constexpr auto topo_keys = std::to_array<TopoKey>({
    {"Nodes", false, true, 1, max_hosts},
    {"Tiers", false, true, 2, 3},
    {"Podsize", false, true, 1, max_hosts},
    {"Downlink_speed_Gbps", true, false, 1e-3, 16'000},
    {"Downlink_Latency_ns", true, false, 1, 5e7},
    {"Switch_Latency_ns", true, false, 0, 5e7},
    {"Radix_Down", true, true, 1, max_ports_per_switch},
    {"Radix_Up", true, true, 1, max_ports_per_switch},
    {"Bundle", true, true, 1, max_ports_per_switch},
    {"Oversubscribed", true, true, 1, max_ports_per_switch},
    {"Queue_Down", true, true, 1, 1e12},
    {"Queue_Up", true, true, 1, 1e12},
});

/// The keys of the header or of one tier.
struct TopoPart {
    struct Setting {
        double value;
        Origin origin;
    };

    bool has(std::string_view key) const { return settings.contains(key); }
    double number(std::string_view key, double fallback = 0) const {
        return has(key) ? settings.at(key).value : fallback;
    }
    std::int64_t count(std::string_view key) const { return std::llround(number(key, 1)); }
    const Origin& origin_of(std::string_view key) const {
        return has(key) ? settings.at(key).origin : origin;
    }

    Origin origin;
    std::map<std::string_view, Setting> settings;
};

class HtsimTopologyReader {
public:
    explicit HtsimTopologyReader(const fs::path& path) : lines_(path, 1_MiB), header_{{path}} {}

    TopologyFile read() {
        while (lines_.next()) problems_.attempt([&] { read_line(); });
        problems_.throw_if_any();
        require(header_, "the header", {"Nodes", "Tiers", "Podsize"});
        problems_.throw_if_any();
        tiers_ = static_cast<std::size_t>(header_.count("Tiers"));
        for (std::size_t tier = 0; tier < parts_.size(); ++tier) check_keys(tier);
        problems_.throw_if_any();
        check_shape();
        problems_.throw_if_any();
        build();
        return std::move(file_);
    }

private:
    void read_line() {
        lines_.expect_fields(2, 2, "KEY number");
        const std::string_view word = lines_.fields()[0];
        if (equal_ignoring_case(word, "Tier")) {
            part_ = &parts_[static_cast<std::size_t>(lines_.integer(1, "the tier", 0, 2))];
            part_->origin = lines_.origin();
            return;
        }
        const auto* key = std::ranges::find_if(
            topo_keys, [&](const TopoKey& known) { return equal_ignoring_case(word, known.name); });
        if (key == topo_keys.end())
            lines_.fail(in_quotes(word) + " is not a key of htsim's", suggest(word, names_in(topo_keys)));
        if (key->is_of_tier == (part_ == &header_)) {
            lines_.fail(fmt::format("{} is out of place", key->name),
                        key->is_of_tier ? "put it after a line such as `Tier 0`" : "put it before the tiers");
        }
        const double value = key->is_whole
                                 ? static_cast<double>(lines_.integer(1, key->name, std::llround(key->least),
                                                                      std::llround(key->most)))
                                 : lines_.number(1, key->name, key->least, key->most);
        if (!part_->settings.try_emplace(key->name, TopoPart::Setting{value, lines_.origin()}).second)
            lines_.fail(fmt::format("{} is given twice", key->name), "keep one");
    }

    void require(const TopoPart& part, std::string_view name, std::initializer_list<std::string_view> keys) {
        for (const std::string_view key : keys) {
            if (!part.has(key)) problems_.add(part.origin, fmt::format("{} has no {}", name, key), "add it");
        }
    }

    void check_keys(std::size_t tier) {
        const TopoPart& part = parts_[tier];
        const std::string name = fmt::format("tier {}", tier);
        if ((part.origin.line != 0) != (tier < tiers_)) {
            problems_.add(tier < tiers_ ? header_.origin_of("Tiers") : part.origin,
                          fmt::format("Tiers is {}, and {} is {}", tiers_, name,
                                      tier < tiers_ ? "missing" : "described too"),
                          "describe each tier from 0, or correct the count");
            return;
        }
        if (tier >= tiers_) return;
        require(part, name, {"Downlink_speed_Gbps", "Downlink_Latency_ns", "Radix_Down"});
        if (tier + 1 < tiers_) require(part, name, {"Radix_Up"});
        for (const std::string_view key : {"Queue_Down", "Queue_Up"}) {
            if (!part.has(key)) continue;
            file_.warnings.push_back(
                fmt::format("{}: {} is not modelled, because a switch's ports share one buffer; set "
                            "switch.buffer, or pfc_threshold in a [[switch.override]] for tier {}",
                            part.origin_of(key).text(), key, tier + 1));
        }
    }

    std::int64_t pods() const { return header_.count("Nodes") / header_.count("Podsize"); }
    std::int64_t tors_per_pod() const { return header_.count("Podsize") / parts_[0].count("Radix_Down"); }
    /// Returns how many switches of the next tier each of this tier is linked to.
    std::int64_t parents(std::size_t tier) const {
        return parts_[tier].count("Radix_Up") / parts_[tier + 1].count("Bundle");
    }

    void check_multiple(const TopoPart& part, std::string_view key, const TopoPart& other,
                        std::string_view divisor) {
        if (part.count(key) % other.count(divisor) == 0) return;
        problems_.add(part.origin_of(key),
                      fmt::format("{} {} is not a multiple of {} {}", key, part.count(key), divisor,
                                  other.count(divisor)),
                      "correct one of them");
    }

    void check_value(const TopoPart& part, std::string_view key, double wanted, std::string_view reason) {
        if (!part.has(key) || std::abs(part.number(key) - wanted) < 1e-9 * wanted) return;
        problems_.add(part.origin_of(key),
                      fmt::format("{} is {}, and {} {:.10g}", key, part.count(key), reason, wanted),
                      "make them agree");
    }

    /// The file says more than is needed to fix the shape, so the rest must agree.
    void check_shape() {
        check_multiple(header_, "Nodes", header_, "Podsize");
        check_multiple(header_, "Podsize", parts_[0], "Radix_Down");
        check_value(parts_[0], "Bundle", 1, "the links of a host number");
        if (tiers_ == 2) check_value(header_, "Podsize", header_.number("Nodes"), "two tiers are one pod of");
        for (std::size_t tier = 1; tier < tiers_; ++tier)
            check_multiple(parts_[tier - 1], "Radix_Up", parts_[tier], "Bundle");
        if (!problems_.empty()) return;
        for (std::size_t tier = 1; tier < tiers_; ++tier) {
            const TopoPart& lower = parts_[tier - 1];
            const TopoPart& upper = parts_[tier];
            check_value(upper, "Radix_Down",
                        static_cast<double>((tier == 1 ? tors_per_pod() : pods()) * upper.count("Bundle")),
                        "the links from the tier below come to");
            check_value(lower, "Oversubscribed",
                        lower.number("Radix_Down") * lower.number("Downlink_speed_Gbps") /
                            (lower.number("Radix_Up") * upper.number("Downlink_speed_Gbps")),
                        "the tier's radices and speeds come to");
        }
    }

    /// A path through a switch takes two of its links, so each link gets half of the switch's latency.
    void link(std::size_t tier, std::int64_t lower, std::int64_t upper) {
        const TopoPart& part = parts_[tier];
        const double in_switches =
            part.number("Switch_Latency_ns") + (tier == 0 ? 0 : parts_[tier - 1].number("Switch_Latency_ns"));
        const Link made{static_cast<NodeId>(lower), static_cast<NodeId>(upper),
                        Rate{std::llround(part.number("Downlink_speed_Gbps") * 1e9)},
                        Time{std::llround((part.number("Downlink_Latency_ns") + in_switches / 2) * 1e3)}};
        std::vector<Link>& links = file_.topology.links;
        links.insert(links.end(), static_cast<std::size_t>(part.count("Bundle")), made);
    }

    void build() {
        const std::int64_t hosts = header_.count("Nodes");
        const std::int64_t tors = pods() * tors_per_pod();
        const std::int64_t aggs = pods() * parents(0);
        const std::int64_t cores = tiers_ == 3 ? parents(0) * parents(1) : 0;
        const std::int64_t links = hosts + tors * parts_[0].count("Radix_Up") +
                                   (tiers_ == 3 ? aggs * parts_[1].count("Radix_Up") : 0);
        if (tors + aggs + cores > max_switches || links > max_links) {
            throw InputError(header_.origin_of("Nodes"),
                             fmt::format("this needs {} switches and {} links", tors + aggs + cores, links),
                             fmt::format("stay within {} switches and {} links", max_switches, max_links));
        }
        file_.topology.hosts = static_cast<std::uint32_t>(hosts);
        file_.topology.switches = static_cast<std::uint32_t>(tors + aggs + cores);
        const std::int64_t first_agg = hosts + tors;
        const std::int64_t aggs_per_pod = parents(0);
        for (std::int64_t host = 0; host < hosts; ++host)
            link(0, host, hosts + host / parts_[0].count("Radix_Down"));
        for (std::int64_t tor = 0; tor < tors; ++tor) {
            for (std::int64_t i = 0; i < aggs_per_pod; ++i)
                link(1, hosts + tor, first_agg + tor / tors_per_pod() * aggs_per_pod + i);
        }
        for (std::int64_t agg = 0; agg < aggs; ++agg) {
            for (std::int64_t core = agg % aggs_per_pod; core < cores; core += aggs_per_pod)
                link(2, first_agg + agg, first_agg + aggs + core);
        }
    }

    LineReader lines_;
    ProblemList problems_;
    TopologyFile file_;
    TopoPart header_;
    std::array<TopoPart, 3> parts_;
    TopoPart* part_ = &header_;
    std::size_t tiers_ = 0;
};

}  // namespace

TopologyFile read_htsim_topology(const fs::path& path) {
    return HtsimTopologyReader{path}.read();
}

const FileFormat htsim_topology_format{
    .name = "htsim-topology",
    .title = "htsim's topology",
    .match_start =
        [](const FileStart& start) {
            return match_htsim_header(start, {"Tiers", "Podsize"});
        },
    .describe = [](const fs::path& path) { return describe_topology_file(read_htsim_topology(path)); }};

}  // namespace pcclab
