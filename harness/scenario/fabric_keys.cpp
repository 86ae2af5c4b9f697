// Reads a scenario's [nic] and [switch] tables.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "nic/retry_schedule.hpp"
#include "scenario/transport_keys.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

using namespace fabric;

constexpr Range<Bytes> any_buffer{0_B, 1000_GB};

void read_cores(Section& keys, cores::ClusterSettings& cluster) {
    keys.choice("profile", cluster.ideal, {{false, "bluefield3"}, {true, "ideal"}});
    keys.update("cores", cluster.cores, {1, 256});
    keys.update("clock", cluster.clock, {Frequency{1000}, 1'000'000_MHz});
    keys.update("event_cycles", cluster.event_cycles, {0, 100'000'000});
    keys.update("event_queue", cluster.event_queue, {1, 1U << 20});
    keys.update("instruction_budget", cluster.instruction_budget, {1, 50'000'000});
    cluster.context_bytes =
        keys.get("context_bytes", cluster.ideal ? PCCLAB_MAX_CONTEXT_BYTES : cluster.context_bytes,
                 {cluster.context_bytes, PCCLAB_MAX_CONTEXT_BYTES});
    keys.choice("context_overrun", cluster.context_overrun, cores::context_overrun_names);
    keys.update("service_threads", cluster.service_threads.count, {0, 256});
    keys.update("service_period", cluster.service_threads.period, {100ns, 1s});
    keys.update("algo_slot", cluster.algo_slot, {0, PCCLAB_INTERNAL_SLOT});
    if (cluster.algo_slot >= PCCLAB_USER_SLOTS && cluster.algo_slot != PCCLAB_INTERNAL_SLOT) {
        keys.fail("algo_slot", "names no slot", "write 0 to 7, or 15 for the built-in DCQCN");
    }
}

void read_sending(Section& keys, NicSettings& nic) {
    keys.update("mtu", nic.mtu, {64_B, 32_KiB});
    keys.update("header", nic.header, {1_B, 1_KiB});
    keys.update("burst", nic.burst, {1_B, 1_MiB});
    nic.initial_rate = keys.find<Rate>("initial_rate", {Rate{1}, fastest_link});
    const Value* window = keys.take("window");
    nic.window_per_path =
        window != nullptr && window->as<std::string>() != nullptr && *window->as<std::string>() == "path";
    if (nic.window_per_path) {
        keys.record("window", std::string{"path"});
    } else if (const Bytes size = keys.get("window", 0_B, any_buffer); size != Bytes{}) {
        nic.window = size;
    }
    keys.update("window_follows_rate", nic.window_follows_rate);
    keys.update("pacing", nic.pacing);
    keys.choice("flow", nic.flow, {{FlowScope::qp, "qp"}, {FlowScope::destination, "destination"}});
    nic.clock_offset = keys.find("clock_offset", any_time);
}

/// By default the send queue holds back neither a QP on an idle path nor one within its window.
void read_send_queue(Section& keys, NicSettings& nic, const Topology& topology) {
    Rate fastest = slowest_link;
    Time longest{};
    for (const Link& link : topology.links) {
        fastest = std::max(fastest, link.rate);
        longest = std::max(longest, link.delay);
    }
    const Bytes enough = std::max({nic.send_queue, fastest.bytes_in(longest * 32), nic.window.value_or(0_B)});
    nic.send_queue = keys.get("send_queue", std::min(enough, any_buffer.most), any_buffer);
}

void read_feedback(Section& keys, NicSettings& nic, Time shortest_delay) {
    keys.update("ack_every", nic.ack_every, {1, 1U << 16});
    keys.update("ack_size", nic.ack_size, {1_B, 1_KiB});
    keys.choice("ack_class", nic.ack_class,
                {{AckClass::data, "data"}, {AckClass::unpaused, "unpaused"}, {AckClass::control, "control"}});
    keys.choice("mark_echo", nic.mark_echo, {{MarkEcho::cnp, "cnp"}, {MarkEcho::ack, "ack"}});
    keys.update("cnp_interval", nic.cnp_interval, {Time{}, 1s});
    keys.choice("cnp_scope", nic.cnp_scope,
                {{CnpScope::qp, "qp"}, {CnpScope::destination, "destination"}, {CnpScope::port, "port"}});
    keys.update("cnp_delay", nic.cnp_delay, {Time{}, 1s});
    keys.update("cnp_size", nic.cnp_size, {1_B, 1_KiB});
    keys.choice("probe", nic.probe, {{ProbeKind::rtt, "rtt"}, {ProbeKind::telemetry, "telemetry"}});
    keys.update("probe_interval", nic.probe_interval, {Time{}, 1s});
    keys.update("probe_delay", nic.probe_delay, {Time{}, 1s});
    // The links' delays stand for the NICs' too, so links that are shorter than any card allows scale it
    // down.
    nic.probe_jitter =
        keys.get("probe_jitter", std::min(nic.probe_jitter, shortest_delay * 3 / 10), {Time{}, 1s});
}

/// Returns a time that is longer than any queue or path can hold a packet.
Time longest_delay(const SwitchSettings& switches, const Topology& topology) {
    Time longest{};
    for (const Link& link : topology.links) {
        const Time drain = std::min<Time>(link.rate.time_for(std::min(switches.buffer, 1_GB)), 10s);
        longest = std::max(longest, drain * 4 + link.delay * 32);
    }
    return round_up(longest, 1ms);
}

void read_timeouts(Section& keys, NicSettings& nic, Time longest_delay) {
    // Verbs' longest timeout is 4.096 us times 2^31.
    keys.update("timeout", nic.timeout, {Time{}, 9000s});
    keys.update("retries", nic.retries, {0, 1000});
    // A card's timer adapts to a slow fabric. Ours starts above that fabric's delays.
    nic.adaptive_timeout =
        keys.get("adaptive_timeout", std::max(nic.adaptive_timeout, longest_delay), {Time{}, 100s});
    for (const auto& [key, time] :
         {std::pair{"timeout", nic.timeout}, {"adaptive_timeout", nic.adaptive_timeout}}) {
        if (time != Time{} && time < 1us)
            keys.fail(key, "is below 1us", "make it longer, or 0 for no such timer");
    }
}

void read_recovery(Section& keys, NicSettings& nic, const SwitchSettings& switches,
                   const Topology& topology) {
    keys.choice("recovery", nic.recovery,
                {{Recovery::go_back_n, "go-back-n"}, {Recovery::selective, "selective"}});
    keys.update("selective_window", nic.selective_window, {0, 1U << 23});
    const Time delay = longest_delay(switches, topology);
    read_timeouts(keys, nic, delay);
    // A receiver reports a gap well before the sender would time out, however long that takes.
    const Time patience =
        std::min(RetrySchedule{nic}.first_wait(), std::max(delay, nic.adaptive_timeout)) / 8;
    const bool reorders = switches.routing == Routing::spray || switches.routing == Routing::adaptive;
    nic.reorder_wait = keys.get("reorder_wait", reorders ? patience : Time{}, {Time{}, 100s});
    nic.nak_interval =
        keys.get("nak_interval", nic.recovery == Recovery::selective ? patience : Time{}, {Time{}, 100s});
    keys.update("nak_delay", nic.nak_delay, {Time{}, 1s});
    keys.update("slow_restart", nic.slow_restart);
}

void read_ecn(Section& keys, Ecn& ecn) {
    keys.update("enabled", ecn.enabled);
    keys.update("kmin", ecn.kmin, any_buffer);
    keys.update("kmax", ecn.kmax, any_buffer);
    keys.update("pmax", ecn.pmax, {0, 1});
    keys.finish();
    if (ecn.kmax < ecn.kmin) {
        keys.fail(keys.has("kmax") ? "kmax" : "kmin",
                  fmt::format("leaves kmin ({}) above kmax ({})", exact_text(ecn.kmin), exact_text(ecn.kmax)),
                  "raise kmax or lower kmin");
    }
}

void read_pfc(Section& keys, PortSettings& port) {
    keys.update("pfc_alpha", port.pfc_alpha, {1e-4, 1e4});
    if (const auto threshold = keys.find("pfc_threshold", any_buffer)) port.pfc_threshold = threshold;
    if (const auto headroom = keys.find("headroom", any_buffer)) port.headroom = headroom;
}

PortRule read_rule(Section& keys, const PortSettings& base, Scenario& scenario) {
    PortRule rule{keys.find<std::uint32_t>("tier", {1, 64}),
                  keys.find<Rate>("rate", {slowest_link, fastest_link}), base};
    Section ecn = keys.table("ecn");
    read_ecn(ecn, rule.settings.ecn);
    read_pfc(keys, rule.settings);
    keys.finish();
    if (!rule.tier && !rule.rate) {
        keys.fail_missing("tier",
                          R"(tier = 1 for the leaves, or rate = "100Gbps", to say which ports this is for)");
    }

    const Wiring& wiring = *scenario.wiring;
    PortId port = wiring.endpoints();
    while (port < wiring.ports() && !rule.matches(wiring, port)) ++port;
    if (port == wiring.ports()) {
        scenario.warnings.push_back(keys.origin().text() + ": this [[switch.override]] matches no port");
    }
    return rule;
}

void read_switch(Section& keys, Scenario& scenario) {
    SwitchSettings& settings = scenario.fabric.switches;
    read_flow_control(keys, scenario);
    keys.choice("routing", settings.routing,
                {{Routing::ecmp, "ecmp"},
                 {Routing::fixed, "static"},
                 {Routing::spray, "spray"},
                 {Routing::adaptive, "adaptive"},
                 {Routing::flowlet, "flowlet"}});
    keys.update("flowlet_gap", settings.flowlet_gap, {Time{}, 1s});
    keys.choice("flowlet_choice", settings.flowlet_choice,
                {{FlowletChoice::least_loaded, "least-loaded"}, {FlowletChoice::random, "random"}});
    keys.update("reroute_delay", settings.reroute_delay, any_time);
    Section ecn = keys.table("ecn");
    ecn.choice("mark_on", settings.mark_on, {{MarkOn::dequeue, "dequeue"}, {MarkOn::enqueue, "enqueue"}});
    read_ecn(ecn, settings.ports.ecn);
    read_pfc(keys, settings.ports);
    keys.update("reserve", settings.reserve, any_buffer);
    keys.update("resume_offset", settings.resume_offset, any_buffer);
    settings.credit_buffer =
        keys.find<Bytes>("credit_buffer", {scenario.fabric.nic.largest_frame() * 2, 1_GB});
    for (Section& rule : keys.tables("override")) {
        settings.rules.push_back(read_rule(rule, settings.ports, scenario));
    }

    // A switch with very many ports gets a buffer to match.
    const Bytes set_aside = most_set_aside(*scenario.wiring, settings, scenario.fabric.traffic());
    const Bytes default_buffer =
        std::clamp(1_MB * divide_up(2 * set_aside.count(), (1_MB).count()), settings.buffer, any_buffer.most);
    settings.buffer = keys.get("buffer", default_buffer, {1_KiB, any_buffer.most});
    keys.finish();
}

}  // namespace

void read_switch_and_nic(Section& top, Scenario& scenario) {
    FabricSettings& settings = scenario.fabric;
    PriorityMask priorities = 0;
    for (const JobLoad& load : scenario.loads) priorities |= load.priorities;
    settings.priorities = static_cast<std::uint32_t>(std::max(1, std::popcount(priorities)));

    settings.nic.has_noise = settings.switches.has_noise = top.get("noise", true);

    Section nic = top.table("nic");
    read_transport(nic, scenario);
    read_cores(nic, settings.nic.cluster);
    read_sending(nic, settings.nic);
    settings.nic.timeout = scenario.nccl.timeout.value_or(settings.nic.timeout);
    settings.nic.retries = scenario.nccl.retries.value_or(settings.nic.retries);
    read_send_queue(nic, settings.nic, scenario.topology());
    nic.update("message_cost", scenario.message_cost, {Time{}, 1s});
    read_feedback(nic, settings.nic, scenario.wiring->lookahead());
    Section switches = top.table("switch");
    read_switch(switches, scenario);
    read_uet(nic, switches, scenario);
    read_recovery(nic, settings.nic, settings.switches, scenario.topology());
    nic.finish();
    if (!settings.nic.is_uet() && !settings.nic.pacing &&
        !(settings.nic.window_follows_rate && (settings.nic.window || settings.nic.window_per_path))) {
        scenario.warnings.emplace_back(
            "with nic.pacing off and no window that follows the rate, the firmware's rates have no effect");
    }
    std::ranges::move(buffer_warnings(*scenario.wiring, settings.switches, settings.traffic()),
                      std::back_inserter(scenario.warnings));
}

}  // namespace pcclab
