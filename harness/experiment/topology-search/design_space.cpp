#include "experiment/topology-search/design_space.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using namespace fabric;
using Numbers = std::vector<std::uint32_t>;

// These are ATOP's own limits.
constexpr std::uint32_t template_layers = 4, template_dimensions = 4, widest_link = 4;
constexpr std::size_t between_genes = 5, within_genes = 3 + template_dimensions;

Numbers divisors_of(std::uint32_t number) {
    Numbers divisors;
    for (std::uint32_t divisor = 1; divisor <= number; ++divisor) {
        if (number % divisor == 0) divisors.push_back(divisor);
    }
    return divisors;
}

std::uint32_t gene_below(double gene, std::size_t count) {
    return static_cast<std::uint32_t>(
        std::min(count - 1, static_cast<std::size_t>(gene * static_cast<double>(count))));
}

std::uint32_t gene_among(double gene, const Numbers& choices) {
    return choices[gene_below(gene, choices.size())];
}

class DesignDecoder {
public:
    DesignDecoder(const DesignSpace& space, const Point& point)
        : unit_(space.unit()), genes_(point), ports_left_(space.ports) {
        const std::uint32_t hosts = space.params.hosts;
        Numbers sizes = divisors_of(hosts);
        sizes.pop_back();
        plan_.layers = {hosts};
        room_ = {static_cast<std::uint32_t>(space.nic_rate.bps() / unit_.bps())};
        // The higher a layer, the more often it is left out.
        for (const double gene : take(template_layers - 1)) {
            const double absent = 0.05 + 0.2 * static_cast<double>(plan_.layers.size() - 1);
            plan_.layers.push_back(gene < absent ? 0 : gene_among((gene - absent) / (1 - absent), sizes));
            room_.push_back(static_cast<std::uint32_t>(space.switch_capacity().bps() / unit_.bps()));
        }
    }

    AtopPlan decode() {
        is_linked_[0] = true;
        for (std::uint32_t lower = 0; lower < template_layers; ++lower) {
            for (std::uint32_t upper = lower + 1; upper < template_layers; ++upper)
                join_layers(lower, upper, take(between_genes));
        }
        for (std::uint32_t layer = 0; layer < template_layers; ++layer)
            join_within(layer, take(within_genes));
        for (std::uint32_t layer = template_layers; layer-- > 1;) {
            if (!is_linked_[layer]) drop(layer);
        }
        return plan_;
    }

private:
    std::span<const double> take(std::size_t count) {
        return std::exchange(genes_, genes_.subspan(count)).first(count);
    }

    /// Returns how many more links of this width each node of a layer can take.
    std::uint32_t links_left(std::uint32_t layer, std::uint32_t width) const {
        return layer == 0 ? std::min(room_[0] / width, ports_left_) : room_[layer] / width;
    }

    void use(std::uint32_t layer, std::uint32_t links, std::uint32_t width) {
        room_[layer] -= links * width;
        ports_left_ -= layer == 0 ? links : 0;
    }

    std::uint32_t width_of(double gene, std::uint32_t layer) const {
        return 1 + gene_below(gene, std::clamp(room_[layer], 1U, widest_link));
    }

    void join_layers(std::uint32_t lower, std::uint32_t upper, std::span<const double> genes) {
        const std::uint32_t below = plan_.layers[lower];
        const std::uint32_t above = plan_.layers[upper];
        if (genes[0] < 0.25 || !is_linked_[lower] || above == 0) return;
        const std::uint32_t upper_blocks = gene_among(genes[1], divisors_of(std::gcd(below, above)));
        const std::uint32_t lower_blocks =
            upper_blocks * gene_among(genes[2] * genes[2], divisors_of(below / upper_blocks));
        for (std::uint32_t width = width_of(genes[3], lower); width != 0; --width) {
            Numbers fanouts;
            for (std::uint32_t fanout = 1; fanout <= std::min(above / upper_blocks, links_left(lower, width));
                 ++fanout) {
                const bool is_even = below / lower_blocks * fanout % (above / upper_blocks) == 0;
                if (is_even && std::int64_t{below} * fanout / above <= links_left(upper, width))
                    fanouts.push_back(fanout);
            }
            if (fanouts.empty()) continue;
            const std::uint32_t fanout = gene_among(std::sqrt(genes[4]), fanouts);
            plan_.between.push_back(
                {lower, upper, lower_blocks, upper_blocks, fanout, Rate{unit_.bps() * width}});
            use(lower, fanout, width);
            use(upper, static_cast<std::uint32_t>(std::int64_t{below} * fanout / above), width);
            is_linked_[upper] = true;
            return;
        }
    }

    /// Of the template's coefficients only a twist is searched: a step along one dimension may also move
    /// along the next.
    void join_within(std::uint32_t layer, std::span<const double> genes) {
        if (genes[0] < 0.7 || !is_linked_[layer] || plan_.layers[layer] < 2) return;
        const std::uint32_t width = width_of(genes[1], layer);
        AtopPlan::Within grid{layer, {}, {}, Rate{unit_.bps() * width}};
        for (std::uint32_t rest = plan_.layers[layer]; rest > 1; rest /= grid.sizes.back()) {
            Numbers sizes = divisors_of(rest);
            sizes.erase(sizes.begin());
            grid.sizes.push_back(grid.sizes.size() + 1 == template_dimensions
                                     ? rest
                                     : gene_among(genes[4 + grid.sizes.size()], sizes));
        }
        const std::size_t count = grid.sizes.size();
        for (std::size_t k = 0; k < count; ++k) {
            const std::uint32_t size = grid.sizes[k];
            const std::size_t next = (k + 1) % count;
            const std::uint32_t twist =
                next == k || genes[2] < 0.75 ? 0 : gene_below(4 * genes[2] - 3, grid.sizes[next]);
            const auto degree = [&](std::uint32_t links) {
                return twist == 0 ? std::min(2 * links, size - 1) : 2 * links;
            };
            AtopPlan::Rule rule{1 + gene_below(genes[3], size / 2),
                                std::vector<std::int64_t>(count),
                                {count, std::vector<std::int64_t>(count)},
                                std::vector<std::int64_t>(count)};
            while (degree(rule.links) > links_left(layer, width)) --rule.links;
            rule.step[next] = twist;
            rule.step[k] = 1;
            for (std::size_t r = 0; r < count; ++r) rule.matrix[r][r] = 1;
            use(layer, degree(rule.links), width);
            grid.rules.push_back(std::move(rule));
        }
        if (std::ranges::any_of(grid.rules, [](const AtopPlan::Rule& rule) { return rule.links != 0; }))
            plan_.within.push_back(std::move(grid));
    }

    void drop(std::uint32_t layer) {
        plan_.layers.erase(plan_.layers.begin() + layer);
        for (AtopPlan::Between& join : plan_.between) {
            join.lower -= join.lower > layer ? 1 : 0;
            join.upper -= join.upper > layer ? 1 : 0;
        }
        for (AtopPlan::Within& grid : plan_.within) grid.layer -= grid.layer > layer ? 1 : 0;
    }

    Rate unit_;
    std::span<const double> genes_;
    AtopPlan plan_;
    /// For each layer, the units of rate that each node has left.
    Numbers room_;
    std::uint32_t ports_left_;
    std::array<bool, template_layers> is_linked_{};
};

std::string table_start(const DesignSpace& space, std::string_view kind) {
    const LinkParameters& params = space.params;
    return fmt::format(
        "[topology]\nkind = \"{}\"\nhosts = {}\ngpus_per_server = {}\nlink_delay = \"{}\"\nnvlink_rate = "
        "\"{}\"\nnvlink_delay = \"{}\"\n{}",
        kind, params.hosts, params.gpus_per_server, exact_text(params.link_delay),
        exact_text(params.nvlink.rate), exact_text(params.nvlink.delay),
        space.gpu.empty() ? "" : fmt::format("gpu = \"{}\"\n", space.gpu));
}

}  // namespace

Rate DesignSpace::unit() const {
    return Rate{nic_rate.bps() / std::bit_ceil(ports)};
}

bool DesignSpace::allows(const Wiring& wiring) const {
    for (NodeId node = 0; node < wiring.topology().nodes(); ++node) {
        const bool is_host = !wiring.topology().is_switch(node);
        if (wiring.node_rate(node) > (is_host ? nic_rate : switch_capacity()) ||
            (is_host && wiring.degree(node) > ports))
            return false;
    }
    return true;
}

std::size_t DesignSpace::genes() {
    return template_layers - 1 + template_layers * (template_layers - 1) / 2 * between_genes +
           template_layers * within_genes;
}

AtopPlan DesignSpace::decode(const Point& point) const {
    return DesignDecoder{*this, point}.decode();
}

std::string DesignSpace::toml_of(const AtopPlan& plan) const {
    std::string text =
        table_start(*this, "atop") +
        fmt::format("layers = [{}]\n", fmt::join(plan.layers.begin() + 1, plan.layers.end(), ", "));
    for (const AtopPlan::Between& join : plan.between) {
        text += fmt::format(
            "\n[[topology.between]]\nlower = {}\nupper = {}\nlower_blocks = {}\nupper_blocks = {}\nfanout = "
            "{}\nrate = \"{}\"\n",
            join.lower, join.upper, join.lower_blocks, join.upper_blocks, join.fanout, exact_text(join.rate));
    }
    for (const AtopPlan::Within& grid : plan.within) {
        std::vector<std::string> rules;
        for (const AtopPlan::Rule& rule : grid.rules)
            rules.push_back(
                fmt::format("{{ links = {}, step = [{}] }}", rule.links, fmt::join(rule.step, ", ")));
        text += fmt::format("\n[[topology.within]]\nlayer = {}\nsizes = [{}]\nrate = \"{}\"\nrules = [{}]\n",
                            grid.layer, fmt::join(grid.sizes, ", "), exact_text(grid.rate),
                            pcclab::join(rules, ", "));
    }
    return text;
}

std::vector<DesignSpace::KnownDesign> DesignSpace::known_designs() const {
    const std::string whole = fmt::format("link_rate = \"{}\"\n", exact_text(nic_rate));
    const std::string halved = fmt::format("link_rate = \"{}\"\n", exact_text(Rate{nic_rate.bps() / 2}));
    const std::string own_radix = fmt::format("radix = {}\n", radix);
    return {{"rail-optimized", table_start(*this, "rail-optimized") + whole + own_radix},
            {"rail-optimized-3to1", table_start(*this, "rail-optimized") + whole + own_radix +
                                        fmt::format("hosts_per_leaf = {}\n", radix * 3 / 4)},
            {"rail-only", table_start(*this, "rail-only") + whole + own_radix},
            {"hpn", table_start(*this, "hpn") + halved +
                        fmt::format("uplink_rate = \"{}\"\nradix = {}\n", exact_text(nic_rate), 2 * radix)},
            {"zcube", table_start(*this, "zcube") + halved},
            {"zcube-partial", table_start(*this, "zcube-partial") + halved},
            {"bcube", table_start(*this, "bcube") + halved},
            {"dragonfly", table_start(*this, "dragonfly") + whole}};
}

}  // namespace pcclab
