#include "backend/testbed/control/host_maintenance.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "backend/testbed/card/host_check.hpp"
#include "backend/testbed/card/settings_override.hpp"
#include "backend/testbed/launch/remote_shell.hpp"
#include "results/cells.hpp"
#include "support/text.hpp"
#include "system/machine.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

std::vector<ListedHost> distinct_hosts(std::vector<ListedHost> hosts) {
    std::set<std::pair<std::string, std::vector<std::string>>> seen;
    std::erase_if(hosts,
                  [&](const ListedHost& host) { return !seen.emplace(host.name, host.devices).second; });
    return hosts;
}

/// Runs a `testbed` command on the host, and returns its report. If it gives none, the result has an `error`.
Json ask_host(const ListedHost& host, std::vector<std::string> arguments) {
    arguments.emplace_back("--json");
    const ProgramOutput finished = run_program(remote_command(host, std::move(arguments)), ".");
    // ssh, a login script and the command itself may have printed around the document.
    const std::string output = '\n' + finished.output;
    const std::size_t start = output.find("\n{\n");
    const std::size_t end = output.rfind("\n}\n");
    const Json answer =
        start < end && end != std::string::npos ? json_from(output.substr(start, end + 2 - start)) : Json{};
    if (const Json* own = find_path(answer, "hosts.0"); own != nullptr && own->is_object()) return *own;
    std::string error = cells::text_at(answer, "error");
    if (error.empty()) {
        const std::string_view lines = trim(output);
        error = fmt::format(
            "ssh ended with status {} ({}); check that it needs no password, and that pcclab has the same "
            "path there",
            finished.status, lines.substr(lines.rfind('\n') + 1, 300));
    }
    return {{"host", host.name}, {"error", printable(error)}};
}

}  // namespace

Json check_hosts(const std::vector<ListedHost>& hosts, const std::vector<std::string>& devices,
                 std::uint32_t priority) {
    Json reports = Json::array();
    for (const ListedHost& host : distinct_hosts(hosts)) {
        std::vector<std::string> arguments{"testbed", "check", "--priority", std::to_string(priority)};
        const std::vector<std::string>& own = host.devices.empty() ? devices : host.devices;
        if (!own.empty()) arguments.insert(arguments.end(), {"--device", join(own, ",")});
        reports.push_back(ask_host(host, std::move(arguments)));
    }
    if (hosts.empty()) reports.push_back(check_this_host(devices, priority));
    return reports;
}

Json restore_hosts(const std::vector<ListedHost>& hosts) {
    Json reports = Json::array();
    for (const ListedHost& host : distinct_hosts(hosts))
        reports.push_back(ask_host(host, {"testbed", "restore"}));
    if (hosts.empty()) {
        Json restored = Json::array();
        for (const auto& [setting, old, wanted] : restore_saved_settings())
            restored.push_back(CardChange{setting, wanted, old}.text());
        reports.push_back({{"host", machine_name()}, {"restored", restored}});
    }
    return reports;
}

}  // namespace pcclab
