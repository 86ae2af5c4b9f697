#include "scenario/firmware_call_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "runtime/instance.hpp"
#include "scenario/fabric_parameters.hpp"
#include "scenario/host_share.hpp"
#include "scenario/parameter_owners.hpp"
#include "scenario/parameters.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct CallEntry {
    fabric::TimedCall timed;
    const FirmwareChoice* firmware;
    Origin origin;
};

/// Returns an entry, with no call in it yet, for each firmware that the `hosts` run.
std::vector<CallEntry> read_targets(Section& keys, const Scenario& scenario) {
    const Time at = keys.get("at", Time{}, any_time);
    std::vector<HostId> all(scenario.topology().hosts);
    std::iota(all.begin(), all.end(), 0);
    std::map<std::uint32_t, std::set<HostId>> by_firmware;
    for (const HostId host : find_firmware_hosts(keys, "hosts", scenario.topology()).value_or(all)) {
        const HostId owner = scenario.topology().nic_owner(host);
        by_firmware[scenario.firmware_of_host[owner]].insert(owner);
    }
    if (by_firmware.empty()) keys.fail("hosts", "is empty", "name a host, or leave the key out for all");
    std::vector<CallEntry> entries;
    for (const auto& [index, hosts] : by_firmware) {
        const FirmwareChoice& choice = *scenario.firmware[index];
        entries.push_back({{at, {hosts.begin(), hosts.end()}, choice.file().image}, &choice, keys.origin()});
    }
    return entries;
}

/// A write that names no hosts is meant for the main firmware, and not for another that shares a name with
/// it.
void keep_to_main_algorithm(std::vector<CallEntry>& targets, const Section& keys, Scenario& scenario) {
    const FirmwareChoice& main = *scenario.firmware[0];
    const auto is_other = [&](const CallEntry& entry) {
        return !is_same_algorithm(entry.firmware->algorithm(), main.algorithm());
    };
    if (std::ranges::all_of(targets, is_other) || std::erase_if(targets, is_other) == 0) return;
    scenario.notes.push_back(
        fmt::format("{}: this write goes only to the hosts that run {}; give it hosts to reach others",
                    keys.origin().text(), main.file().name));
}

void read_write(Section& keys, Scenario& scenario, std::vector<CallEntry>& entries) {
    if (!keys.has("params")) keys.fail_missing("params", "params = { beta = 0.99 }");
    std::vector<CallEntry> targets = read_targets(keys, scenario);
    if (!keys.has("hosts")) keep_to_main_algorithm(targets, keys, scenario);
    Section table = keys.table("params");
    for (CallEntry entry : targets) {
        const FirmwareChoice& choice = *entry.firmware;
        for (const Value* value : owners_for(choice, scenario).select(table, choice, scenario)) {
            const std::uint32_t id = need_parameter(choice.algorithm(), *value, choice.file().name);
            const std::uint32_t word = parameter_word_on(scenario, choice.algorithm().parameters[id], *value,
                                                         table.name_of(value->key));
            table.resolved().put(value->key, *value);
            entry.timed.call = cores::ParameterWrite{scenario.fabric.nic.cluster.algo_slot, id, word};
            entry.origin = value->origin;
            entries.push_back(entry);
        }
    }
}

void read_mailbox(Section& keys, const Scenario& scenario, std::vector<CallEntry>& entries) {
    const cores::MailboxCall call = read_mailbox_request(keys);
    for (CallEntry& entry : read_targets(keys, scenario)) {
        if (entry.timed.image->header.mailbox_handle == 0) {
            throw InputError(keys.origin(), entry.firmware->file().name + " has no mailbox",
                             "define doca_pcc_dev_user_mailbox_handle, or send this to other hosts");
        }
        entry.timed.call = call;
        entries.push_back(entry);
    }
}

/// A refused value is bad input, so it must show before the run.
void try_writes(const std::vector<CallEntry>& entries, std::span<const Rate> ports) {
    std::map<const FirmwareChoice*, cores::Instance> nics;
    for (const CallEntry& entry : entries) {
        cores::Instance& nic =
            nics.try_emplace(entry.firmware, entry.firmware->started(ports), 0, 0).first->second;
        const auto* write = std::get_if<cores::ParameterWrite>(&entry.timed.call);
        if (write != nullptr && !nic.take(*write))
            entry.firmware->refuse({write->id, write->value, entry.origin});
    }
}

}  // namespace

cores::MailboxCall read_mailbox_request(Section& keys) {
    if (keys.has("words") == keys.has("bytes")) {
        keys.fail("", "needs either words or bytes",
                  R"(write words = [1, 2] for 32-bit words, or bytes = "01 ff")");
    }
    cores::ByteString request;
    for (const std::uint32_t word :
         keys.find_numbers("words", {0, UINT32_MAX}).value_or(std::vector<std::uint32_t>{})) {
        for (int bit = 0; bit < 32; bit += 8) request.push_back(static_cast<std::uint8_t>(word >> bit));
    }
    if (const auto text = keys.find<std::string>("bytes")) {
        const auto bytes = cores::from_hex(*text);
        if (!bytes)
            keys.fail("bytes", "is " + in_quotes(*text),
                      R"(write two hexadecimal digits for each byte, as in "01 ff")");
        request = *bytes;
    }
    if (request.size() > cores::largest_mailbox_message) {
        keys.fail("", "is too long", fmt::format("keep to {} bytes", cores::largest_mailbox_message));
    }
    return {request};
}

void read_host_calls(Section& firmware, Scenario& scenario, std::span<const Rate> ports) {
    constexpr std::size_t most_entries = 1000;
    std::vector<CallEntry> entries;
    for (const std::string_view kind : {"write", "mailbox"}) {
        std::vector<Section> sections = firmware.tables(kind);
        if (sections.size() > most_entries)
            firmware.fail(kind, "has too many entries", fmt::format("keep to {}", most_entries));
        for (Section& keys : sections) {
            if (kind == "write") {
                read_write(keys, scenario, entries);
            } else {
                read_mailbox(keys, scenario, entries);
            }
            keys.finish();
        }
    }
    std::ranges::stable_sort(entries, {}, [](const CallEntry& entry) { return entry.timed.at; });
    try_writes(entries, ports);
    for (CallEntry& entry : entries) scenario.fabric.nic.calls.push_back(std::move(entry.timed));
}

}  // namespace pcclab
