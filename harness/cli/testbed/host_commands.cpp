// `testbed check` and `testbed restore`, which work on this host or on a list of them.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "backend/testbed/card/held_settings.hpp"
#include "backend/testbed/card/host_check.hpp"
#include "backend/testbed/launch/remote_shell.hpp"
#include "cli/console.hpp"
#include "cli/testbed/testbed_tools.hpp"
#include "results/cells.hpp"
#include "support/text.hpp"
#include "system/machine.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

struct HostOptions {
    bool json = false;
    std::string hosts;
    std::string hostfile;
    std::string devices;
    int priority = fabric::default_priority;
};

/// Each once. Empty for this host.
std::vector<ListedHost> listed_hosts(const HostOptions& options) {
    std::vector<ListedHost> hosts;
    if (!options.hostfile.empty()) hosts = read_host_list(options.hostfile);
    if (!options.hosts.empty()) {
        for (const std::string& text : split(options.hosts, ','))
            hosts.push_back(parse_listed_host(text, {"--hosts"}));
    }
    std::set<std::pair<std::string, std::vector<std::string>>> seen;
    std::erase_if(hosts,
                  [&](const ListedHost& host) { return !seen.emplace(host.name, host.devices).second; });
    return hosts;
}

/// Its entry of `hosts[]`. If it gives none, the entry has an `error`.
Json ask_host(const ListedHost& host, std::vector<std::string> arguments) {
    arguments.emplace_back("--json");
    const ProgramOutput finished = run_program(remote_command(host, std::move(arguments)), ".");
    // ssh, a login script and the command itself may have printed around the document.
    const std::string output = '\n' + finished.output;
    const std::size_t start = output.find("\n{\n");
    const std::size_t end = output.rfind("\n}\n");
    const Json answer = start < end && end != std::string::npos
                            ? Json::parse(output.substr(start, end + 2 - start), nullptr, false)
                            : Json{};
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

/// Prints the hosts, and returns the status that their errors and problems come to.
int conclude_hosts(const Json& hosts, bool json, std::string (*text_of)(const Json&)) {
    int status = exit_status::done;
    if (json) fmt::print("{}", to_text({{"format", 1}, {"hosts", hosts}}));
    for (const Json& host : hosts) {
        if (host.contains("error")) {
            std::fflush(stdout);
            say("error", cells::text_at(host, "host") + ": " + cells::text_at(host, "error"));
            status = exit_status::bad_input;
            continue;
        }
        if (!json) fmt::print("{}{}", &host == &hosts.front() ? "" : "\n", text_of(host));
        if (!cells::list_at(host, "problems").empty()) status = std::max(status, exit_status::check_failed);
    }
    return status;
}

int check_hosts_command(const HostOptions& options) {
    const std::vector<std::string> devices =
        options.devices.empty() ? std::vector<std::string>{} : split(options.devices, ',');
    for (const std::string& device : devices) check_device_name(device, {"--device"});
    Json hosts = Json::array();
    for (const ListedHost& host : listed_hosts(options)) {
        std::vector<std::string> arguments{"testbed", "check", "--priority",
                                           std::to_string(options.priority)};
        const std::vector<std::string>& own = host.devices.empty() ? devices : host.devices;
        if (!own.empty()) arguments.insert(arguments.end(), {"--device", join(own, ",")});
        hosts.push_back(ask_host(host, std::move(arguments)));
    }
    if (hosts.empty())
        hosts.push_back(check_this_host(devices, static_cast<std::uint32_t>(options.priority)));
    return conclude_hosts(hosts, options.json, host_check_text);
}

std::string restored_text(const Json& host) {
    const Json& settings = cells::list_at(host, "restored");
    std::string text =
        cells::text_at(host, "host") + (settings.empty() ? ": nothing to restore\n" : ": restored\n");
    for (const Json& setting : settings) text += "  " + setting.get<std::string>() + '\n';
    return printable(text);
}

int restore_hosts_command(const HostOptions& options) {
    Json hosts = Json::array();
    for (const ListedHost& host : listed_hosts(options))
        hosts.push_back(ask_host(host, {"testbed", "restore"}));
    if (hosts.empty()) {
        Json restored = Json::array();
        for (const auto& [setting, old, wanted] : restore_saved_settings())
            restored.push_back(CardChange{setting, wanted, old}.text());
        hosts.push_back({{"host", machine_name()}, {"restored", restored}});
    }
    return conclude_hosts(hosts, options.json, restored_text);
}

void add_host_list_options(const Command& command, HostOptions& options) {
    command.option("--hosts", options.hosts, "A,B", "These hosts, over ssh, in place of this one");
    command.option("--hostfile", options.hostfile, "FILE", "The same from a file, with a host on each line");
}

}  // namespace

void add_testbed_host_commands(const Command& group) {
    group.add("check", "Report devices, MTU, GIDs, locked memory, ECN and PFC, and what to fix",
              check_hosts_command, [](const Command& command, HostOptions& options) {
                  add_host_list_options(command, options);
                  command.option("--device", options.devices, "A,B", "Only these RDMA devices");
                  command.option("--priority", options.priority, "N", "The priority whose ECN and PFC matter")
                      .within(0, 7)
                      .show_default();
              });
    group.add("restore", "Put back the settings that a crash, or `apply --keep`, left changed",
              restore_hosts_command, add_host_list_options);
}

}  // namespace pcclab
