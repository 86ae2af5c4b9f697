// The defaults are those of Ultra Ethernet's public simulator.
#include "scenario/transport_keys.hpp"

#include <fmt/core.h>

#include <bit>

#include "routing/path.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

using namespace fabric;

Rate port_rate(const Scenario& scenario) {
    return scenario.wiring->endpoints() == 0 ? 400_Gbps : scenario.wiring->link(0).rate;
}

/// A key of UET is stored with its default only under UET, and otherwise only if it is given.
template <class T>
T uet_key(Section& keys, bool is_uet, std::string_view key, T usual, Range<T> range) {
    return is_uet ? keys.get(key, std::clamp(usual, range.least, range.most), range)
                  : keys.find<T>(key, range).value_or(usual);
}

void refuse_pfc(const Section& keys, const SwitchSettings& switches) {
    const auto has_pfc = [](const PortSettings& port) {
        return port.pfc_threshold || port.headroom || port.pfc_alpha != PortSettings{}.pfc_alpha;
    };
    if (!has_pfc(switches.ports) && std::ranges::none_of(switches.rules, has_pfc, &PortRule::settings))
        return;
    constexpr std::array names{"pfc_alpha", "pfc_threshold", "headroom", "override"};
    const auto* const given = std::ranges::find_if(names, [&](const char* name) { return keys.has(name); });
    keys.fail(given != names.end() ? *given : "",
              "sets PFC, and the switches of the UET transport send no pauses",
              "remove pfc_alpha, pfc_threshold and headroom; switch.queue sets the size of a queue");
}

}  // namespace

void read_transport(Section& nic, Scenario& scenario) {
    NicSettings& settings = scenario.fabric.nic;
    nic.choice("transport", settings.transport, {{TransportKind::roce, "roce"}, {TransportKind::uet, "uet"}});
    settings.uet.planes = scenario.topology().planes;
    if (!settings.is_uet()) nic.find<bool>("credits");
    if (settings.is_uet()) {
        nic.update("credits", settings.uet.credits);
        settings.mtu = 4086_B;
        settings.header = settings.ack_size = settings.cnp_size = 64_B;
    } else if (settings.uet.planes > 1) {
        nic.fail("transport", "is roce, whose QPs keep to one port, and the topology has planes",
                 "use --firmware nscc, or give topology.ports_per_nic in place of topology.planes");
    }
}

void read_flow_control(Section& keys, Scenario& scenario) {
    constexpr Range<Bytes> queue_sizes{64_B, 1_GB};
    SwitchSettings& settings = scenario.fabric.switches;
    NicSettings& nic = scenario.fabric.nic;
    if (nic.is_uet()) settings.flow_control = FlowControl::trim;
    keys.choice("flow_control", settings.flow_control,
                {{FlowControl::pfc, "pfc"},
                 {FlowControl::credit, "credit"},
                 {FlowControl::none, "none"},
                 {FlowControl::trim, "trim"}});
    const bool trims = settings.flow_control == FlowControl::trim;
    if (trims && !nic.is_uet()) {
        keys.fail("flow_control", "is trim, and a RoCE NIC can do nothing with a trimmed packet",
                  R"(use --firmware nscc, or other firmware with nic.transport = "uet")");
    }
    if (nic.is_uet() && !trims && settings.flow_control != FlowControl::none) {
        keys.fail("flow_control",
                  "holds packets back, and the UET transport needs switches that trim or drop them",
                  R"(leave it out, so that each transport has its own, or write "trim" or "none")");
    }
    if (!nic.is_uet()) {
        keys.find("queue", queue_sizes);
        keys.find("header_queue", queue_sizes);
        return;
    }

    const Bytes frame = nic.mtu + nic.header;
    nic.round_trip = std::max(longest_round_trip(*scenario.routes, frame), Time{1ns});
    const std::int64_t packets =
        divide_up(port_rate(scenario).bytes_in(nic.round_trip).count() + 1, frame.count());
    // A switch that cannot trim needs a deeper queue, since a loss costs a timeout.
    settings.queue = uet_key(keys, true, "queue", frame * packets * (trims ? 1 : 5), queue_sizes);
    settings.header_queue = uet_key(keys, trims, "header_queue", *settings.queue * 2, queue_sizes);
    settings.trimmed_size = nic.header;
    settings.marks_at_last_hop = !nic.uet.credits;
    settings.ports.ecn = {
        .kmin = frame * divide_up(packets, 5), .kmax = frame * divide_up(4 * packets, 5), .pmax = 1};
}

void read_uet(Section& nic, const Section& switches, Scenario& scenario) {
    NicSettings& settings = scenario.fabric.nic;
    UetSettings& uet = settings.uet;
    SwitchSettings& fabric = scenario.fabric.switches;
    const bool is_uet = settings.is_uet();
    const Rate rate = port_rate(scenario);
    uet.entropies = uet_key(nic, is_uet, "entropies",
                            std::min(std::bit_ceil(uet.entropies * uet.planes), PCCLAB_MAX_ENTROPIES),
                            {uet.planes, PCCLAB_MAX_ENTROPIES});
    if (!std::has_single_bit(uet.entropies))
        nic.fail("entropies", "is not a power of two", fmt::format("write {}", std::bit_ceil(uet.entropies)));
    uet.ack_bytes = uet_key(nic, is_uet, "ack_bytes", uet.ack_bytes, {1_B, 1_MiB});
    uet.initial_window = uet_key(nic, is_uet, "initial_window",
                                 rate.bytes_in(settings.round_trip) * uet.planes * 3 / 2, {1_B, 1_GB});
    // A packet may find a full queue at each of six hops.
    const Time in_queues = rate.time_for(fabric.queue.value_or(Bytes{})) * 6;
    uet.resend_timeout =
        uet_key(nic, is_uet, "resend_timeout",
                round_up(std::max<Time>(15us, settings.round_trip) + in_queues, 1ns), {1us, 100s});
    if (!is_uet) return;

    fabric.hashes_entropy = uet.entropies > 1;
    refuse_pfc(switches, fabric);
    if (fabric.routing == Routing::fixed || fabric.routing == Routing::flowlet) {
        switches.fail("routing",
                      "keeps a QP to one path, and under the UET transport each packet has its own",
                      R"(leave it out, or write "spray" or "adaptive"; for one path, set nic.entropies = 1)");
    }
    if (settings.flow != FlowScope::qp)
        nic.fail("flow", "shares a context, and each QP of the UET transport has a window of its own",
                 "leave it out");
}

void check_firmware_fits(const Section& top, Scenario& scenario) {
    NicSettings& nic = scenario.fabric.nic;
    for (const auto& choice : scenario.firmware) {
        const cores::Image& image = *choice->file().image;
        const auto refuse = [&](std::string_view problem, std::string_view cure) {
            throw InputError(top.origin("firmware"),
                             fmt::format("the firmware {} {}", in_quotes(choice->file().name), problem),
                             cure);
        };
        if (image.has(PCCLAB_NEEDS_UET) && !nic.is_uet())
            refuse("takes the events of the UET transport, and the NICs run RoCE",
                   R"(set nic.transport = "uet" for all the hosts, or choose other firmware)");
        if (!image.has(PCCLAB_NEEDS_UET) && nic.is_uet())
            refuse("takes the events of RoCE, and the NICs run the UET transport",
                   "leave out nic.transport, or use firmware that declares PCCLAB_NEEDS_UET, such as nscc");
        if (nic.uet.credits && !image.has(PCCLAB_GRANTS_CREDIT))
            refuse("grants no credit, and nic.credits is true", "leave that out, or use --firmware rccc");
        if (nic.is_uet() && nic.cluster.algo_slot == PCCLAB_INTERNAL_SLOT)
            refuse("is to run slot 15, whose DCQCN needs RoCE", "leave out nic.algo_slot");
        if (image.context_bytes() > nic.cluster.context_bytes) {
            refuse(fmt::format("keeps {} bytes for a flow, and the NICs have {}", image.context_bytes(),
                               nic.cluster.context_bytes),
                   fmt::format("set nic.context_bytes = {}, which no real card is known to have",
                               image.context_bytes()));
        }
        if (image.has(PCCLAB_SETS_WINDOW) && nic.round_trip == Time{})
            nic.round_trip = longest_round_trip(*scenario.routes, nic.largest_frame());
    }
    if (!nic.is_uet()) return;
    for (const Fault& fault : scenario.faults) {
        const PortImpairment& effect = fault.impairment;
        if (effect.sends_pause_storm)
            top.fail("fault", "has a storm of pauses, and the UET transport has no PFC",
                     "remove it, or use firmware for RoCE");
        if (effect.cnp_loss > 0 || effect.probe_loss > 0 || effect.cnp_storm_interval != never)
            scenario.warnings.push_back(fmt::format(
                "the fault {} has no effect, since the UET transport has no CNPs or probes", fault.kind));
    }
}

}  // namespace pcclab
