#include "scenario/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "scenario/keys.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr std::string_view flow_forms = "write SRC:DST, with * for any host, or job=NAME, or tag=0x1a2b3c4d";

std::optional<std::uint32_t> whole_number_in(std::string_view text, int base = 10) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
    return error == std::errc{} && end == text.end() ? std::optional{value} : std::nullopt;
}

std::optional<HostId> end_of_flow(std::string_view text, const Scenario& scenario, const Origin& origin) {
    if (text == "*") return std::nullopt;
    const std::optional<std::uint32_t> host = whole_number_in(text);
    if (!host) throw InputError(origin, in_quotes(text) + " is not a host's number", flow_forms);
    if (const HostId hosts = scenario.topology().hosts; *host >= hosts) {
        throw InputError(origin, fmt::format("there is no host {}", *host),
                         fmt::format("the nearest is {}, which is the last", hosts - 1));
    }
    return host;
}

/// A job's name may hold commas, so `job=` takes the longest run of parts that names a job.
std::size_t parts_in_job_name(std::span<const std::string> parts, const Scenario& scenario) {
    for (std::size_t count = parts.size(); count > 1; --count) {
        const std::string text = join({parts.begin(), parts.begin() + std::ssize(parts.first(count))}, ",");
        if (std::ranges::any_of(scenario.jobs,
                                [&](const auto& job) { return "job=" + job->header().name == trim(text); }))
            return count;
    }
    return 1;
}

FlowSelection::Choice choice_in(const std::string& text, const Scenario& scenario, const Origin& origin) {
    FlowSelection::Choice choice;
    const auto set_once = [&](std::optional<std::uint32_t>& member, std::optional<std::uint32_t> value) {
        if (member && member != value) {
            throw InputError(origin, "no flow can meet all of " + in_quotes(text),
                             "commas join conditions on one flow, so give each flow by itself");
        }
        member = value;
    };
    const std::vector<std::string> parts = split(text, ',');
    for (auto part = parts.begin(); part != parts.end();) {
        const auto first = part;
        part += static_cast<std::ptrdiff_t>(parts_in_job_name({part, parts.end()}, scenario));
        const std::string word{trim(join({first, part}, ","))};
        const std::vector<std::string> ends = split(word, ':');
        if (word.starts_with("job=")) {
            set_once(choice.job, job_named(word.substr(4), scenario, origin));
        } else if (word.starts_with("tag=0x") && whole_number_in(word.substr(6), 16)) {
            set_once(choice.tag, whole_number_in(word.substr(6), 16));
        } else if (ends.size() == 2) {
            set_once(choice.from, end_of_flow(trim(ends[0]), scenario, origin));
            set_once(choice.to, end_of_flow(trim(ends[1]), scenario, origin));
        } else {
            throw InputError(origin, in_quotes(word) + " chooses no flow", flow_forms);
        }
    }
    return choice;
}

}  // namespace

std::uint32_t flow_tag_of(const Scenario& scenario, const fabric::QpSpec& spec) {
    return fabric::flow_tag(spec, scenario.fabric.nic.flow == fabric::FlowScope::destination);
}

std::string tag_text(std::uint32_t tag) {
    return fmt::format("{:#010x}", tag);
}

FlowSelection::FlowSelection(std::span<const std::string> texts, const Scenario& scenario,
                             const Origin& origin) {
    for (const std::string& text : texts) choices_.push_back(choice_in(text, scenario, origin));
}

bool FlowSelection::matches(const FlowIdentity& flow) const {
    return !is_given() || std::ranges::any_of(choices_, [&](const Choice& choice) {
        return choice.job.value_or(flow.job) == flow.job && choice.from.value_or(flow.from) == flow.from &&
               choice.to.value_or(flow.to) == flow.to && (!choice.tag || choice.tag == flow.tag) &&
               choice.id.value_or(flow.id) == flow.id;
    });
}

/// A text for another job is left asking for a job that no flow has.
void FlowSelection::keep_to_job(std::uint32_t job) {
    if (!is_given()) choices_.emplace_back();
    for (Choice& choice : choices_) choice.job = choice.job.value_or(job) == job ? job : max_jobs;
}

std::uint32_t job_named(const std::string& name, const Scenario& scenario, const Origin& origin) {
    std::vector<std::string> names;
    for (const auto& job : scenario.jobs) names.push_back(job->header().name);
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        throw InputError(origin, "there is no job " + in_quotes(name), suggest(name, names));
    return static_cast<std::uint32_t>(found - names.begin());
}

std::vector<fabric::PortId> ports_named(const std::string& text, const fabric::Wiring& wiring,
                                        const Origin& origin) {
    const fabric::Topology& topology = wiring.topology();
    std::string words{trim(text.substr(0, text.find('(')))};
    std::ranges::replace(words, ':', ' ');
    std::vector<std::string> parts = split(words, ' ');
    std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "port"; });
    const std::string kind = !parts.empty() && (parts[0] == "host" || parts[0] == "switch") ? parts[0] : "";
    if (!kind.empty()) parts.erase(parts.begin());
    if (parts.empty() || parts.size() > 2 || !whole_number_in(parts[0]) || !whole_number_in(parts.back()))
        throw InputError(origin, in_quotes(text) + " names no port",
                         "write one such as host:8 or switch:9:2");

    const std::map<std::uint32_t, fabric::NodeId> nodes = nodes_by_id(topology);
    const auto found = nodes.find(*whole_number_in(parts[0]));
    if (found == nodes.end() || !topology.name_of(found->second).starts_with(kind)) {
        throw InputError(origin,
                         fmt::format("the topology has no {} {}", kind.empty() ? "node" : kind, parts[0]),
                         fmt::format("its nodes run from {} to {}", topology.name_of(0),
                                     topology.name_of(topology.nodes() - 1)));
    }
    const fabric::NodeId node =
        topology.is_switch(found->second) ? found->second : topology.nic_owner(found->second);
    std::vector<fabric::PortId> ports(wiring.degree(node));
    if (ports.empty())
        throw InputError(origin, topology.name_of(node) + " has no link", "choose another node");
    std::iota(ports.begin(), ports.end(), wiring.first_port(node));
    if (parts.size() == 1) return ports;
    const std::uint32_t local = *whole_number_in(parts[1]);
    if (local >= ports.size()) {
        throw InputError(origin, fmt::format("{} has no port {}", topology.name_of(node), local),
                         fmt::format("write 0 to {}", ports.size() - 1));
    }
    return {ports[local]};
}

std::string short_name_of(fabric::PortId port, const fabric::Wiring& wiring) {
    const fabric::NodeId node = wiring.node_of(port);
    return fmt::format("{}:{}", wiring.topology().id_of(node), port - wiring.first_port(node));
}

}  // namespace pcclab
