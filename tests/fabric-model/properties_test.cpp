// What must hold for any topology, traffic and faults. tests/CMakeLists.txt fixes the seed.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/random_scenario.hpp"
#include "support/simulation.hpp"

namespace pcclab::test {
namespace {

using EndingKind = fabric::Ending::Kind;

/// Returns the keys of a small topology of each kind that is not a plain Clos.
std::vector<std::string> other_topologies() {
    const std::string servers = fmt::format("hosts = {}\ngpus_per_server = 2\n", 4 * between(2, 4));
    return {
        "kind = 'spectrum-x'\nhosts_per_leaf = 4\nspines = 2\n" + servers,
        "kind = 'dcn-plus'\nhosts_per_leaf = 4\nspines = 2\ndual_tor = " + one_of({"true", "false"}) + '\n' +
            servers,
        "kind = 'hpn'\nradix = 8\n" + servers,
        "kind = 'rail-optimized'\nradix = 4\n" + servers,
        "kind = 'rail-only'\nradix = 4\n" + servers,
        "kind = 'zcube'\n" + one_of({"n = 2\nk = 3", "n = 3", "n = 4"}),
        "kind = 'zcube-partial'\nn = 2",
        fmt::format("kind = 'bcube'\nn = {}", between(2, 4)),
        "kind = 'dragonfly'\nglobal_links = 1",
        fmt::format("kind = 'torus'\ndimensions = [{}, {}]", between(2, 4), between(2, 3)),
        R"(kind = 'atop'
hosts = 8
layers = [4, 2]
between = [{ lower = 0, upper = 1 }, { lower = 1, upper = 2, fanout = 2 }])",
        fmt::format("kind = 'graph'\nhosts = 4\nswitches = 3\nedges = [[0, 4], [1, 4], [2, 5], [3, 6], [4, "
                    "5], [5, 6], [6, 4, '100Gbps', '{}ns']]",
                    between(200, 9000)),
    };
}

void check_accounting(const Simulation& run) {
    const fabric::ByteTotals& totals = run.record.wire_bytes;
    RC_ASSERT(totals.sent.count() == (totals.received + totals.dropped + totals.in_flight).count());
    for (const FlowRecord& flow : run.record.flows) {
        RC_ASSERT(flow.delivered.count() <= flow.size.count());
        if (flow.finished()) RC_ASSERT(flow.delivered.count() == flow.size.count());
    }
    for (std::size_t job = 0; job < run.record.jobs.size(); ++job) {
        if (run.record.jobs[job].finish != never) {
            RC_ASSERT(run[fmt::format("jobs.{}.time_s", job)] >= run[fmt::format("jobs.{}.bound_s", job)]);
        }
    }
}

RC_GTEST_PROP(AnyFabric, DeliversEveryMessageOnceAndWholeOrSaysWhyNot, ()) {
    const TopologyText shape = any_topology();
    const bool faults_may_last = between(0, 1) == 0;
    const std::string toml = shape.toml + any_jobs() + any_devices({"pfc", "credit", "none"}) +
                             any_faults(shape.hosts, faults_may_last);
    RC_LOG(toml);
    const Simulation run{toml};
    check_accounting(run);
    if (run.record.ending.kind == EndingKind::stalled && faults_may_last) {
        const std::string& message = run.record.ending.message;
        RC_ASSERT(message.find("unreachable") != std::string::npos ||
                  message.find("pause storm") != std::string::npos);
        return;
    }
    RC_LOG(run.record.ending.message);
    RC_ASSERT(run.record.ending.kind == EndingKind::finished);
    RC_ASSERT(run["flows.finished"] == run["flows.count"]);
}

RC_GTEST_PROP(TheUetTransport, DeliversEveryMessageOnceAndWholeOnAnyThreads, ()) {
    const TopologyText shape = any_topology();
    const bool has_one_port = shape.toml.find("ports_per_nic = 1") != std::string::npos;
    std::string toml = shape.toml + (has_one_port ? fmt::format("planes = {}\n", between(1, 4)) : "") +
                       any_jobs() + any_uet_devices() + any_faults(shape.hosts, false);
    for (std::size_t at = 0; (at = toml.find("pause-storm")) != std::string::npos;)
        toml.replace(at, 11, "link-down");
    RC_LOG(toml);
    const Simulation run{toml};
    check_accounting(run);
    RC_LOG(run.record.ending.message);
    RC_ASSERT(run.record.ending.kind == EndingKind::finished);
    RC_ASSERT(run["flows.finished"] == run["flows.count"]);
    const fabric::ThreadOptions shared{.threads = 3, .min_blocks_to_share = 0, .backwards = true};
    const bool same_on_threads =
        Simulation(toml, {}, {.threading = shared}).fingerprint() == run.fingerprint();
    RC_ASSERT(same_on_threads);
}

RC_GTEST_PROP(EveryKindOfTopology, DeliversEverythingWithoutLossOnAnyThreads, ()) {
    const std::string topology = one_of(other_topologies());
    RC_TAG(topology.substr(0, topology.find('\n')));
    const std::string toml =
        "[topology]\npaths = 'up-down'\n" + topology + '\n' + any_jobs() + any_devices({"pfc", "credit"});
    RC_LOG(toml);
    const Simulation run{toml};
    check_accounting(run);
    RC_ASSERT(run["completed"] == 1);
    RC_ASSERT(run["packets.dropped"] == 0);
    const fabric::ThreadOptions shared{.threads = 3, .min_blocks_to_share = 0, .backwards = true};
    const bool same_on_threads =
        Simulation(toml, {}, {.threading = shared}).fingerprint() == run.fingerprint();
    RC_ASSERT(same_on_threads);
}

RC_GTEST_PROP(AProbesBody, LastsNoLongerThanItsPacket, ()) {
    const TopologyText shape = any_topology();
    // The late job keeps the run going until the fabric is empty.
    const std::string toml = shape.toml + any_jobs() +
                             "[[job]]\nkind = 'incast'\nsize = 1\nstart = '500ms'\n" +
                             any_devices({"pfc", "credit", "none"}) + any_faults(shape.hosts, false);
    RC_LOG(toml);
    std::size_t bodies = 1;
    const Simulation run{
        toml, {"firmware.source=telemetry", "nic.probe=telemetry"}, counting_probe_bodies(bodies)};
    check_accounting(run);
    RC_PRE(run.record.wire_bytes.in_flight.count() == 0);
    RC_ASSERT(bodies == 0U);
}

RC_GTEST_PROP(ALosslessFabric, DropsNothing, ()) {
    const std::string toml = any_topology().toml + any_jobs() + any_devices({"pfc", "credit"});
    RC_LOG(toml);
    const Simulation run{toml};
    check_accounting(run);
    RC_ASSERT(run["completed"] == 1);
    RC_ASSERT(run["packets.dropped"] == 0);
}

RC_GTEST_PROP(ARunCutShort, AccountsForEveryByte, ()) {
    const TopologyText shape = any_topology();
    const std::string toml = fmt::format("duration = '{}ns'\n", between(21'000, 60'000)) + shape.toml +
                             any_jobs() + any_devices({"pfc", "credit", "none"}) +
                             any_faults(shape.hosts, true);
    RC_LOG(toml);
    check_accounting(Simulation{toml});
}

RC_GTEST_PROP(AResult, DependsOnNeitherTheWindowNorTheDevicesOrder, ()) {
    const TopologyText shape = any_topology();
    const std::string toml = "measure_from = '12345ns'\n" + shape.toml + any_jobs() +
                             any_devices({"pfc", "credit", "none"}) + any_faults(shape.hosts, true);
    RC_LOG(toml);
    const std::string plain = Simulation{toml}.fingerprint();
    const bool same_backwards =
        Simulation(toml, {}, {.threading = fabric::ThreadOptions{.backwards = true}}).fingerprint() == plain;
    const fabric::ThreadOptions every_window{.threads = static_cast<std::uint32_t>(between(2, 5)),
                                             .min_blocks_to_share = 0};
    const bool same_on_threads = Simulation(toml, {}, {.threading = every_window}).fingerprint() == plain;
    const bool same_in_short_windows =
        Simulation(toml, {}, {.window = Time{between(1, 200'000)}}).fingerprint() == plain;
    RC_ASSERT(same_backwards);
    RC_ASSERT(same_on_threads);
    RC_ASSERT(same_in_short_windows);
}

}  // namespace
}  // namespace pcclab::test
