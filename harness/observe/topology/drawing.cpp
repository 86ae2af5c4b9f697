#include "observe/topology/drawing.hpp"

#include <fmt/core.h>

#include <map>
#include <numbers>

#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using namespace fabric;

struct NodePosition {
    double x = 0;
    double y = 0;
    /// The width that is available to the node.
    double size = 0;
};

/// Returns each node's layer, which is normally its tier. Leaves that serve different ports of the hosts and
/// also link to each other, as a ZCube's levels do, get separate layers.
std::vector<std::uint32_t> layers_of(const Wiring& wiring) {
    const Topology& topology = wiring.topology();
    std::vector<std::uint32_t> ports(topology.nodes(), UINT32_MAX);
    std::uint32_t last_port = 0;
    for (Endpoint port = 0; port < wiring.endpoints(); ++port) {
        std::uint32_t& own = ports[wiring.peer_node(port)];
        own = std::min(own, port - wiring.first_port(wiring.node_of(port)));
        if (topology.is_switch(wiring.peer_node(port))) last_port = std::max(last_port, own);
    }
    const bool stacked = std::ranges::any_of(topology.links, [&](const Link& link) {
        return wiring.tier(link.a) == 1 && wiring.tier(link.b) == 1 && ports[link.a] != ports[link.b];
    });
    std::vector<std::uint32_t> layers;
    for (NodeId node = 0; node < topology.nodes(); ++node) {
        const std::uint32_t tier = topology.is_switch(node) ? std::max(1U, wiring.tier(node)) : 0;
        layers.push_back(!stacked || tier == 0 ? tier : tier + std::min(ports[node], last_port));
    }
    return layers;
}

class TopologyDrawing {
public:
    explicit TopologyDrawing(const Wiring& wiring)
        : topology_(wiring.topology()), positions_(topology_.nodes()) {
        const std::vector<std::uint32_t> layers = layers_of(wiring);
        std::map<std::uint32_t, std::vector<NodeId>> rows;
        for (NodeId node = 0; node < topology_.nodes(); ++node) rows[layers[node]].push_back(node);
        const bool in_rings = std::ranges::any_of(
            topology_.links, [&](const Link& link) { return layers[link.a] == layers[link.b]; });
        const auto count = static_cast<double>(rows.size());
        height_ = in_rings ? width : 2 * margin + row_height * (count - 1);
        double row = 0;
        for (const auto& [layer, nodes] : rows) {
            const auto size = static_cast<double>(nodes.size());
            const double radius = (width / 2 - margin) * (1 - row / (count + 3));
            for (std::size_t i = 0; i < nodes.size(); ++i) {
                const double along = (static_cast<double>(i) + 0.5) / size;
                const double angle = 2 * std::numbers::pi * along;
                positions_[nodes[i]] =
                    in_rings ? NodePosition{width / 2 + radius * std::sin(angle),
                                            width / 2 - radius * std::cos(angle), 5 * radius / size}
                             : NodePosition{margin + along * (width - 2 * margin),
                                            height_ - margin - row * row_height, 0.85 * width / size};
            }
            ++row;
        }
    }

    std::string text() const {
        return fmt::format(
            R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {:.0f}" font-family="sans-serif" font-size="11" text-anchor="middle">
<style>svg {{ background: #fff; color: #1c2430 }} .id {{ fill: #fff }} @media (prefers-color-scheme: dark) {{ svg {{ background: #161b22; color: #dde3ea }} .id {{ fill: #161b22 }} }}</style>
{}{}</svg>
)",
            width, height_ + margin, links(), nodes());
    }

private:
    static constexpr double width = 1000, margin = 30, row_height = 140, largest_node = 26;

    /// Each rate has a colour, and the lines are thinner the more links there are.
    std::string links() const {
        constexpr std::array colours{"#2f7ed8", "#e8833a", "#3aa76d", "#a463d6", "#d64550"};
        std::map<Rate, std::string> paths;
        std::string arrows;
        for (const Link& link : topology_.links) {
            const NodePosition &a = positions_[link.a], &b = positions_[link.b];
            paths[link.rate] += fmt::format("M{:.1f} {:.1f}L{:.1f} {:.1f}", a.x, a.y, b.x, b.y);
            if (!link.one_way) continue;
            arrows += fmt::format(
                R"svg(<path d="M-7 -4L2 0L-7 4z" fill="currentColor" transform="translate({:.1f} {:.1f}) rotate({:.0f})"/>)svg",
                std::lerp(a.x, b.x, 0.7), std::lerp(a.y, b.y, 0.7),
                std::atan2(b.y - a.y, b.x - a.x) * 180 / std::numbers::pi);
        }
        const double stroke =
            std::clamp(12 / std::sqrt(static_cast<double>(topology_.links.size())), 0.03, 1.5);
        std::string text;
        std::size_t index = 0;
        for (const auto& [rate, path] : paths) {
            const char* colour = colours[index % colours.size()];
            text +=
                fmt::format(R"(<path class="links" fill="none" stroke="{}" stroke-width="{:.2f}" d="{}"/>)",
                            colour, stroke, path);
            text += fmt::format("\n<text x=\"{}\" y=\"{:.0f}\" fill=\"{}\">{}</text>\n", 60 + 90 * index++,
                                height_ + margin / 2, colour, exact_text(rate));
        }
        return text + arrows;
    }

    std::string nodes() const {
        std::string text;
        for (NodeId node = 0; node < topology_.nodes(); ++node) {
            const auto [x, y, room] = positions_[node];
            const double size = std::min(room, largest_node);
            const double tall = std::max(size, 4.0);
            // Alternate servers are shaded differently.
            const bool is_pale = !topology_.is_switch(node) && topology_.gpus_per_server > 1 &&
                                 topology_.server_of(node) % 2 == 1;
            text += fmt::format(
                R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" rx="{:.1f}" fill="currentColor"{}><title>{}</title></rect>)",
                x - size / 2, y - tall / 2, size, tall, topology_.is_switch(node) ? 0 : size / 2,
                is_pale ? R"( opacity="0.6")" : "", topology_.name_of(node));
            const std::string id = std::to_string(topology_.id_of(node));
            if (size >= 4 + 7 * static_cast<double>(id.size()))
                text += fmt::format(R"(<text class="id" x="{:.1f}" y="{:.1f}">{}</text>)", x, y + 4, id);
            text += '\n';
        }
        return text;
    }

    const Topology& topology_;
    std::vector<NodePosition> positions_;
    double height_ = 0;
};

}  // namespace

std::string draw_topology(const Wiring& wiring) {
    return TopologyDrawing{wiring}.text();
}

}  // namespace pcclab
