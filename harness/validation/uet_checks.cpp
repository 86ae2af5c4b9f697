// The results that Ultra Ethernet's public simulator keeps, in ultraethernet/uet-htsim at 40ccb05.
#include "support/text.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

using Settings = std::vector<std::string>;

struct UetCase {
    std::string name;
    Settings settings;
    /// These are the last finishes under NSCC and under RCCC, in microseconds.
    std::array<double, 2> published;
};

Settings operator+(Settings some, const Settings& more) {
    some.insert(some.end(), more.begin(), more.end());
    return some;
}

std::string flow(int source, int destination, int size = 2'000'000, int start_us = 0) {
    return fmt::format("{{ src = {}, dst = {}, size = {}, start = '{}us' }}", source, destination, size,
                       start_us);
}

Settings on_hosts(int hosts, const std::vector<std::string>& flows) {
    return {fmt::format("topology.hosts={}", hosts),
            fmt::format("job=[{{ kind = 'flows', list = [{}] }}]", join(flows, ", "))};
}

Settings incast(int hosts, int size) {
    return {fmt::format("topology.hosts={}", hosts),
            fmt::format("job=[{{ kind = 'incast', size = {} }}]", size)};
}

/// The first links from the cores down to the first aggregation switch run at a quarter of their rate.
Settings slow_links(int radix, int count) {
    const int first_aggregation = radix * radix * radix / 4 + radix * radix / 2;
    std::vector<std::string> faults;
    for (int core = 0; core < count; ++core) {
        faults.push_back(fmt::format("{{ kind = 'link-slow', link = [{}, {}], rate = 0.25, one_way = true }}",
                                     first_aggregation + radix * radix / 2 + core, first_aggregation));
    }
    return {fmt::format("fault=[{}]", join(faults, ", "))};
}

const Settings many_paths{"nic.entropies=128"};

std::vector<UetCase> published_cases() {
    constexpr std::array permutation{8, 4, 13, 10, 12, 15, 0, 9, 14, 7, 5, 3, 11, 6, 2, 1};
    std::vector<std::string> permuted;
    for (const int to : permutation) permuted.push_back(flow(static_cast<int>(permuted.size()), to));
    std::vector<std::string> outcast{flow(1, 0), flow(2, 0), flow(3, 0)};
    for (int to = 4; to <= 21; ++to) outcast.push_back(flow(to <= 12 ? 2 : 3, to));
    const Settings fifty_packets{"nic.initial_window=207500", "firmware.params.initial_window=207500"};
    const auto on_leaves = [](int uplinks) {
        return Settings{"topology.kind=leaf-spine", "topology.hosts_per_leaf=32",
                        fmt::format("topology.spines={}", uplinks), "topology.uplink_rate=100Gbps"} +
               many_paths;
    };
    return {
        {"one flow", on_hosts(16, {flow(0, 13)}), {176.2, 177.4}},
        {"a flow each way", on_hosts(16, {flow(0, 13), flow(13, 0)}), {176.8, 178.2}},
        {"15 to 1", incast(16, 2'000'000), {2478.5, 2464.4}},
        {"127 to 1", incast(128, 2'000'000), {21029, 20891}},
        {"1023 to 1", incast(1024, 100'000) + fifty_packets, {10556, 8902}},
        {"a flow that two join",
         on_hosts(128, {flow(127, 0), flow(95, 0, 250'000, 40), flow(61, 0, 250'000, 40)}) + fifty_packets,
         {221.7, 217.1}},
        {"an outcast", on_hosts(128, outcast), {1638.1, 1637.8}},
        {"a permutation of 16", on_hosts(16, permuted) + many_paths, {194.0, 195.7}},
        {"the same with a slow link", on_hosts(16, permuted) + many_paths + slow_links(4, 1), {238.2, 229.8}},
        {"a permutation of 1024", many_paths, {200.5, 203.4}},
        {"that with a slow link", many_paths + slow_links(16, 1), {202.3, 200.9}},
        {"that oversubscribed 4 to 1", on_leaves(8), {785.8, 749.7}},
        {"that oversubscribed 8 to 1", on_leaves(4), {1443.4, 1459.1}}};
}

Claim beside_reference(const std::string& name, double published_us, const FiguresBySeed& run,
                       double percent) {
    const double ours = 1e6 * run[time_taken];
    const double error = change(published_us, ours);
    return within(fmt::format("{}, within {}%", name, percent), fmt::format("{} us", published_us),
                  fmt::format("{:+.1f}%, {:.1f} us", error, ours), error, {-percent, percent});
}

Check law_check(const fs::path& scenario, const std::string& firmware, std::size_t column, double percent) {
    const std::vector<UetCase> cases = published_cases();
    Check check{"uet/" + firmware, false, {}, [=](Runs runs) {
                    CheckResult judgement;
                    for (const UetCase& one : cases)
                        judgement.claims.push_back(beside_reference(one.name, one.published[column],
                                                                    runs[judgement.claims.size()], percent));
                    return judgement;
                }};
    for (const UetCase& one : cases)
        check.cases.push_back(on_seeds(hashing_seeds, scenario, one.settings, firmware));
    return check;
}

struct PathPolicy {
    const char* name;
    int number;
    bool acks_every_packet;
    /// The reference's last finish with eight slow links, in microseconds.
    double published;
};

constexpr auto path_policies =
    std::to_array<PathPolicy>({{"oblivious", 1, false, 280.8},
                               {"REPS", 3, false, 245.8},
                               {"bitmap", 2, false, 220.3},
                               {"mixed", 0, false, 219.6},
                               {"REPS with a SACK for each packet", 3, true, 206.7}});

/// Policies that the reference puts within 5% of each other are taken to be level.
CheckResult judge_policies(Runs runs) {
    CheckResult judgement;
    int pairs = 0;
    int alike = 0;
    for (std::size_t one = 0; one < path_policies.size(); ++one) {
        const PathPolicy& policy = path_policies[one];
        judgement.claims.push_back(beside_reference(policy.name, policy.published, runs[one], 10));
        for (std::size_t worse = 0; worse < one; ++worse) {
            if (change(policy.published, path_policies[worse].published) < 5) continue;
            ++pairs;
            alike += int{runs[one][time_taken] < runs[worse][time_taken]};
        }
    }
    judgement.claims.push_back(within("pairs of policies in the same order", std::to_string(pairs),
                                      std::to_string(alike), alike, {1.0 * pairs, 1.0 * pairs}));
    return judgement;
}

}  // namespace

std::vector<Check> uet_checks(const fs::path& traces) {
    const fs::path scenario = traces / "uet/fat-tree.toml";
    Check policies{"uet/paths", false, {}, judge_policies};
    for (const PathPolicy& policy : path_policies) {
        const Settings own{fmt::format("firmware.params.paths={}", policy.number),
                           policy.acks_every_packet ? "nic.ack_bytes=4000" : "nic.ack_bytes=16384"};
        policies.cases.push_back(on_seeds(hashing_seeds, scenario, many_paths + slow_links(16, 8) + own));
    }
    return {law_check(scenario, "nscc", 0, 5), law_check(scenario, "rccc", 1, 10), policies};
}

}  // namespace pcclab::validation
