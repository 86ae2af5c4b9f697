#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"
#include "topology/rails.hpp"

namespace pcclab {
namespace {

using namespace fabric;

/// What SimAI's generator takes when it is told nothing.
struct SimaiDefaults {
    std::uint32_t hosts_per_leaf;
    std::uint32_t spines;
};

/// The least radix over the plan's that holds it, or the most hosts that its own does.
std::string nearest_that_fits(LinkParameters link_parameters, RailPlan plan, bool leaves_follow_radix) {
    const RailPlan given = plan;
    while (plan.radix < max_ports_per_switch && !shape_rails(link_parameters, plan)) {
        ++plan.radix;
        if (leaves_follow_radix)
            plan.hosts_per_leaf = std::max(1U, plan.radix / 2 / link_parameters.ports_per_nic);
    }
    const std::string wider = shape_rails(link_parameters, plan) ? fmt::format("write {} or more", plan.radix)
                                                                 : "use slower uplinks";
    link_parameters.hosts -= link_parameters.hosts % link_parameters.gpus_per_server;
    while (link_parameters.hosts != 0 && !shape_rails(link_parameters, given))
        link_parameters.hosts -= link_parameters.gpus_per_server;
    return link_parameters.hosts == 0 ? wider
                                      : fmt::format("{}, or keep to {} hosts", wider, link_parameters.hosts);
}

Topology read_rails(Section& keys, LinkParameters link_parameters, RailPlan plan,
                    std::optional<SimaiDefaults> simai) {
    read_hosts(keys, link_parameters);
    link_parameters.gpus_per_server = 8;
    if (simai) link_parameters.link_delay = 500ns;
    read_servers(keys, link_parameters);
    read_shared_nics(keys, link_parameters);
    plan.dual_tor = keys.get("dual_tor", plan.dual_tor || keys.find<bool>("dual_plane").value_or(false));
    keys.update("dual_plane", plan.dual_plane = plan.dual_plane && plan.dual_tor);
    if (plan.dual_plane && !plan.dual_tor)
        keys.fail("dual_plane", "needs a NIC port in each plane", "add dual_tor = true");
    if (plan.dual_tor) link_parameters.link_rate = 200_Gbps;
    read_link_rates(keys, link_parameters, simai ? std::optional{400_Gbps} : std::nullopt);
    read_uplinks(keys, link_parameters);

    constexpr Range<std::uint32_t> radixes{2, max_ports_per_switch};
    if (simai && !keys.has("radix")) {
        plan.hosts_per_leaf = simai->hosts_per_leaf;
        plan.spines = simai->spines;
    } else {
        // The root of the NIC count is what the ZCube paper gives each size.
        std::uint32_t usual = 8;
        while (usual * usual < link_parameters.nics()) usual *= 2;
        plan.radix = keys.get("radix", plan.dual_tor ? 2 * usual : usual, radixes);
        plan.hosts_per_leaf = plan.radix / 2;
        if (plan.rail_only && !plan.dual_tor &&
            divide_up(link_parameters.hosts, link_parameters.gpus_per_server) <= plan.radix)
            plan.hosts_per_leaf = plan.radix;
    }
    const bool leaves_follow_radix = !keys.has("hosts_per_leaf");
    keys.update("hosts_per_leaf", plan.hosts_per_leaf, {1, max_ports_per_switch});
    if (plan.spines != 0 || keys.has("spines")) keys.update("spines", plan.spines, {1, max_switches});
    if (const std::uint32_t networks = separate_networks(link_parameters, plan);
        plan.spines % networks != 0) {
        keys.fail("spines", fmt::format("cannot be shared equally by {} separate networks", networks),
                  fmt::format("write {}", networks * divide_up(plan.spines, networks)));
    }

    const std::optional<RailShape> shape = shape_rails(link_parameters, plan);
    if (!shape && plan.radix == 0) check_size(keys, max_switches + 1, 0);
    if (!shape) {
        keys.fail(
            "radix",
            fmt::format("is {}, which cannot hold {} hosts in this shape", plan.radix, link_parameters.hosts),
            nearest_that_fits(link_parameters, plan, leaves_follow_radix));
    }
    check_size(keys, shape->switches(),
               std::int64_t{link_parameters.nics()} * (plan.dual_tor ? 2 : 1) +
                   shape->uplinks() * link_parameters.uplinks);
    return rail_fabric(link_parameters, plan, *shape);
}

}  // namespace

Topology read_spectrum_x(Section& keys, LinkParameters link_parameters) {
    return read_rails(keys, link_parameters, {}, {{64, 64}});
}

Topology read_dcn_plus(Section& keys, LinkParameters link_parameters) {
    const bool dual = keys.find<bool>("dual_tor").value_or(keys.find<bool>("dual_plane").value_or(false));
    return read_rails(keys, link_parameters, {.rails = false}, {{dual ? 128U : 64U, 8}});
}

Topology read_hpn(Section& keys, LinkParameters link_parameters) {
    // Built to a radix it is the HPN of the papers, which has two planes. SimAI's has one unless it is asked.
    return read_rails(keys, link_parameters, {.dual_tor = true, .dual_plane = keys.has("radix")},
                      {{128, 120}});
}

Topology read_rail_optimized(Section& keys, LinkParameters link_parameters) {
    return read_rails(keys, link_parameters, {}, {});
}

Topology read_rail_only(Section& keys, LinkParameters link_parameters) {
    return read_rails(keys, link_parameters, {.rail_only = true}, {});
}

}  // namespace pcclab
