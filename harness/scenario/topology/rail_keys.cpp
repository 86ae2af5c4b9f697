#include <fmt/core.h>

#include "scenario/topology/kinds.hpp"
#include "topology/rails.hpp"

namespace pcclab {
namespace {

using namespace fabric;

/// The defaults of SimAI's generator.
struct SimaiDefaults {
    std::uint32_t hosts_per_leaf;
    std::uint32_t spines;
};

/// Returns advice for a plan that does not fit: the least radix that holds it, or the most hosts that its
/// radix holds.
std::string nearest_that_fits(LinkParameters params, RailPlan plan, bool leaves_follow_radix) {
    const RailPlan given = plan;
    while (plan.radix < max_ports_per_switch && !shape_rails(params, plan)) {
        ++plan.radix;
        if (leaves_follow_radix) plan.hosts_per_leaf = std::max(1U, plan.radix / 2 / params.ports_per_nic);
    }
    const std::string wider =
        shape_rails(params, plan) ? fmt::format("write {} or more", plan.radix) : "use slower uplinks";
    params.hosts -= params.hosts % params.gpus_per_server;
    while (params.hosts != 0 && !shape_rails(params, given)) params.hosts -= params.gpus_per_server;
    return params.hosts == 0 ? wider : fmt::format("{}, or keep to {} hosts", wider, params.hosts);
}

Topology read_rails(Section& keys, LinkParameters params, RailPlan plan, std::optional<SimaiDefaults> simai) {
    read_hosts(keys, params);
    params.gpus_per_server = 8;
    if (simai) params.link_delay = 500ns;
    read_servers(keys, params);
    read_shared_nics(keys, params);
    plan.dual_tor = keys.get("dual_tor", plan.dual_tor || keys.find<bool>("dual_plane").value_or(false));
    keys.update("dual_plane", plan.dual_plane = plan.dual_plane && plan.dual_tor);
    if (plan.dual_plane && !plan.dual_tor)
        keys.fail("dual_plane", "needs a NIC port in each plane", "add dual_tor = true");
    if (plan.dual_tor) params.link_rate = 200_Gbps;
    read_link_rates(keys, params, simai ? std::optional{400_Gbps} : std::nullopt);
    read_uplinks(keys, params);

    constexpr Range<std::uint32_t> radixes{2, max_ports_per_switch};
    if (simai && !keys.has("radix")) {
        plan.hosts_per_leaf = simai->hosts_per_leaf;
        plan.spines = simai->spines;
    } else {
        // The ZCube paper gives each size a radix of the square root of its NIC count.
        std::uint32_t usual = 8;
        while (usual * usual < params.nics()) usual *= 2;
        plan.radix = keys.get("radix", plan.dual_tor ? 2 * usual : usual, radixes);
        plan.hosts_per_leaf = plan.radix / 2;
        if (plan.rail_only && !plan.dual_tor && divide_up(params.hosts, params.gpus_per_server) <= plan.radix)
            plan.hosts_per_leaf = plan.radix;
    }
    const bool leaves_follow_radix = !keys.has("hosts_per_leaf");
    keys.update("hosts_per_leaf", plan.hosts_per_leaf, {1, max_ports_per_switch});
    if (plan.spines != 0 || keys.has("spines")) keys.update("spines", plan.spines, {1, max_switches});
    if (const std::uint32_t networks = separate_networks(params, plan); plan.spines % networks != 0) {
        keys.fail("spines", fmt::format("cannot be shared equally by {} separate networks", networks),
                  fmt::format("write {}", networks * divide_up(plan.spines, networks)));
    }

    const std::optional<RailShape> shape = shape_rails(params, plan);
    if (!shape && plan.radix == 0) check_size(keys, max_switches + 1, 0);
    if (!shape) {
        keys.fail("radix",
                  fmt::format("is {}, which cannot hold {} hosts in this shape", plan.radix, params.hosts),
                  nearest_that_fits(params, plan, leaves_follow_radix));
    }
    check_size(keys, shape->switches(),
               std::int64_t{params.nics()} * (plan.dual_tor ? 2 : 1) + shape->uplinks() * params.uplinks);
    return rail_fabric(params, plan, *shape);
}

}  // namespace

Topology read_spectrum_x(Section& keys, LinkParameters params) {
    return read_rails(keys, params, {}, {{64, 64}});
}

Topology read_dcn_plus(Section& keys, LinkParameters params) {
    const bool dual = keys.find<bool>("dual_tor").value_or(keys.find<bool>("dual_plane").value_or(false));
    return read_rails(keys, params, {.rails = false}, {{dual ? 128U : 64U, 8}});
}

Topology read_hpn(Section& keys, LinkParameters params) {
    // With a radix, this is the HPN of the papers, which has two planes. SimAI's has one by default.
    return read_rails(keys, params, {.dual_tor = true, .dual_plane = keys.has("radix")}, {{128, 120}});
}

Topology read_rail_optimized(Section& keys, LinkParameters params) {
    return read_rails(keys, params, {}, {});
}

Topology read_rail_only(Section& keys, LinkParameters params) {
    return read_rails(keys, params, {.rail_only = true}, {});
}

}  // namespace pcclab
