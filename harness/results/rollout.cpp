#include "results/rollout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "results/cells.hpp"
#include "results/findings.hpp"
#include "results/flow_figures.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// Returns, for each host, the last firmware other than the main one that its NIC was given, or else 0.
std::vector<std::uint32_t> other_firmware_of_hosts(const Scenario& scenario, Time end) {
    std::vector<std::uint32_t> of_host = scenario.firmware_of_host;
    std::vector<FirmwareUpgrade> upgrades = scenario.upgrades;
    std::ranges::stable_sort(upgrades, {}, &FirmwareUpgrade::at);
    for (const FirmwareUpgrade& upgrade : upgrades) {
        if (upgrade.at > end) break;
        for (const HostId host : upgrade.hosts) of_host[host] = upgrade.firmware;
    }
    for (HostId host = 0; host < of_host.size(); ++host)
        of_host[host] = of_host[scenario.topology().nic_owner(host)];
    return of_host;
}

Json rollout_group(const Scenario& scenario, const RunRecord& record,
                   const std::vector<std::uint32_t>& of_host, bool is_changed) {
    const auto belongs = [&](std::uint32_t index) { return (index != 0) == is_changed; };
    std::set<std::string> names;
    if (!is_changed) names.insert(scenario.firmware[0]->file().name);
    for (const std::uint32_t index : std::set(of_host.begin(), of_host.end())) {
        if (belongs(index)) names.insert(scenario.firmware[index]->file().name);
    }
    // No firmware touches a flow that stays inside its server.
    const auto is_sent = [&](const FlowRecord& flow) {
        return belongs(of_host[flow.from]) &&
               scenario.topology().server_of(flow.from) != scenario.topology().server_of(flow.to);
    };
    return {{"name", join({names.begin(), names.end()}, " or ")},
            {"hosts", std::ranges::count_if(of_host, belongs)},
            {"flows", summarize_flows(record, record.flows, is_sent)}};
}

std::string rollout_text(const Json& kept, const Json& changed) {
    const std::string old_name = kept.value("name", "");
    if (changed["hosts"] == 0) return fmt::format("Every host kept {}.", old_name);
    if (kept["hosts"] == 0) return fmt::format("No host kept {} as it was.", old_name);
    const std::string new_name = changed.value("name", "");
    std::string text = fmt::format("{} kept {}, and {} got {}.", counted(kept["hosts"], "host"), old_name,
                                   with_commas(changed["hosts"]),
                                   new_name == old_name ? "another build or other parameters" : new_name);
    if (kept["flows"]["count"] == 0) return text + " Those that kept it sent nothing.";
    if (changed["flows"]["count"] == 0) return text + " Only those that kept it sent anything.";

    std::vector<std::string> parts;
    const auto add = [&](const char* figure, const char* path, cells::Formatter format) {
        const std::optional<double> own = number_at(kept, path);
        const std::optional<double> other = number_at(changed, path);
        if (!own || !other) return;
        parts.push_back(fmt::format("{} was {}, against {}{}", figure, format(*own), format(*other),
                                    *other > 0 ? fmt::format(" ({:.2f} times)", *own / *other) : ""));
    };
    add("a flow's mean goodput", "flows.mean_gbps", cells::gbps);
    add("the p99 completion time", "flows.fct_us.p99", cells::microseconds);
    if (const Json& cut_off = kept["flows"]["unfinished"]; cut_off != 0) {
        parts.push_back(fmt::format("{} did not finish, against {}", counted(cut_off, "flow"),
                                    with_commas(changed["flows"]["unfinished"])));
    }
    return parts.empty() ? text : text + " On those that kept it, " + join(parts, "; ") + '.';
}

}  // namespace

void add_rollout(Json& summary, const Scenario& scenario, const RunRecord& record) {
    if (scenario.firmware.size() < 2) return;
    const std::vector<std::uint32_t> of_host = other_firmware_of_hosts(scenario, record.end);
    const Json kept = rollout_group(scenario, record, of_host, false);
    const Json changed = rollout_group(scenario, record, of_host, true);
    summary["firmware"]["rollout"] = {{"kept", kept}, {"changed", changed}};
    add_finding(summary, {"rollout", rollout_text(kept, changed)});
}

}  // namespace pcclab
