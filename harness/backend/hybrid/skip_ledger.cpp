#include "backend/hybrid/skip_ledger.hpp"

#include "units/count_of.hpp"

namespace pcclab {
namespace {

std::uint64_t whole_count(double count) {
    return static_cast<std::uint64_t>(std::llround(std::max(0.0, count)));
}

}  // namespace

SkipLedger::SkipLedger(const Deployment& deployment)
    : deployment_(deployment),
      meter_(deployment),
      payload_of_job_(deployment.scenario().jobs.size()),
      servers_(Usage::first_counter),
      all_links_(Usage::first_tick),
      ports_(deployment.fabric().wiring().ports()),
      queue_ticks_(ports_.size()) {}

SkipLedger::Account* SkipLedger::open_for_repeats(std::uint32_t job, std::shared_ptr<const LinkUse> use) {
    Account* const account = open_for_span(job, std::move(use), {});
    for (const auto& [connection, size] : account->use->transfers)
        connections_[key_of(connection)].shares.emplace_back(account, count_of(size) / account->use->payload);
    return account;
}

SkipLedger::Account* SkipLedger::open_for_span(std::uint32_t job, std::shared_ptr<const LinkUse> use,
                                               Usage per_byte) {
    const std::uint64_t number = accounts_opened_++;
    return &(accounts_[number] = {number, job, std::move(use), std::move(per_byte)});
}

void SkipLedger::add_payload(const Connection& connection, Bytes payload, Time now) {
    fabric::ReceivedPayload& skipped = connections_[key_of(connection)].in_spans;
    skipped = {skipped.payload + payload, now};
}

/// Bytes that were skipped before their usage was known stay unbooked until it is.
void SkipLedger::book(Account& account, Part part) {
    if (part != of_payload && account.per_byte.servers.empty()) return;
    const double bytes = account.payload - std::exchange(account.booked[part], account.payload);
    if (bytes == 0) return;
    if (part == of_payload) {
        payload_of_job_[account.job] += bytes;
        return;
    }
    const Usage& usage = account.per_byte;
    double link_bytes = 0;
    for (std::size_t link = 0; link < usage.links.size(); ++link) {
        const std::span<const double> row = usage.links[link];
        const fabric::PortId port = account.use->links[link].port;
        link_bytes += account.use->links[link].bytes;
        if (part == of_queue_ticks) {
            add_scaled(queue_ticks_[port], row.subspan(Usage::first_tick), bytes);
        } else {
            add_scaled(part == of_ports ? ports_[port] : all_links_, row.first(Usage::first_tick), bytes);
        }
    }
    if (part != of_servers) return;
    add_scaled(servers_, usage.servers, bytes);
    hops_ += bytes * (usage.servers[Usage::data_packets] + usage.servers[Usage::replies]) * link_bytes /
             account.use->wire_bytes;
}

void SkipLedger::settle(Account& account) {
    for (const Part part : {of_payload, of_servers, of_ports, of_queue_ticks}) book(account, part);
}

void SkipLedger::close(Account& account) {
    settle(account);
    accounts_.erase(std::uint64_t{account.number});
}

SkippedTotals SkipLedger::totals() {
    for (auto& [number, account] : accounts_) {
        book(account, of_payload);
        book(account, of_servers);
    }
    const auto count = [&](std::size_t index) { return whole_count(servers_[index]); };
    SkippedTotals totals{
        .packets = {.data = count(Usage::data_packets),
                    .hops = whole_count(hops_),
                    .ecn_marked = whole_count(all_links_[Usage::marks]),
                    .cnp = count(Usage::cnps),
                    .retransmitted = count(Usage::retransmitted),
                    .timeouts = count(Usage::timeouts)},
        .wire_bytes = Bytes{std::llround(servers_[Usage::data_bytes] +
                                         servers_[Usage::replies] *
                                             count_of(deployment_.scenario().fabric.nic.ack_size))},
        .pauses = whole_count(all_links_[Usage::pauses]),
        .firmware = {.merged = count(Usage::events_merged),
                     .dropped = count(Usage::events_dropped),
                     .instructions = count(Usage::instructions),
                     .cycles = count(Usage::cycles),
                     .rate_changes = count(Usage::rate_changes)},
        .core_time_s = all_links_[Usage::core_time] / count_of(Time{1s})};
    for (const double payload : payload_of_job_) totals.payload.emplace_back(std::llround(payload));
    for (std::size_t type = 0; type < totals.firmware.events.size(); ++type)
        totals.firmware.events[type] = count(Usage::first_event + type);
    for (std::size_t index = Usage::first_counter; index < servers_.size(); ++index)
        totals.firmware.counters[meter_.counter_names()[index - Usage::first_counter]] += count(index);
    // No port counts its drops and trims, so they are taken to go with the retransmissions.
    if (totals.packets.retransmitted != 0) {
        const fabric::PacketCounts real = deployment_.fabric().packet_counts();
        totals.packets.dropped =
            whole_count(servers_[Usage::retransmitted] * static_cast<double>(real.dropped) /
                        static_cast<double>(real.retransmitted));
        totals.packets.trimmed =
            whole_count(servers_[Usage::retransmitted] * static_cast<double>(real.trimmed) /
                        static_cast<double>(real.retransmitted));
    }
    return totals;
}

std::vector<SkippedAtPort> SkipLedger::ports(Skipper::Detail detail) {
    const bool with_ticks = detail == Skipper::Detail::with_ticks;
    for (auto& [number, account] : accounts_) {
        book(account, of_ports);
        if (with_ticks) book(account, of_queue_ticks);
    }
    std::vector<SkippedAtPort> all(ports_.size());
    for (fabric::PortId port = 0; port < ports_.size(); ++port) {
        const CountRow& row = ports_[port];
        if (row.empty()) continue;
        all[port].sent = Bytes{std::llround(row[Usage::sent])};
        all[port].pauses = whole_count(row[Usage::pauses]);
        all[port].paused = Time{std::llround(row[Usage::paused])};
        all[port].queue_area = row[Usage::queue_area];
        if (port < deployment_.fabric().wiring().endpoints()) {
            SkippedAtPort& of_nic = all[deployment_.fabric().nic_at(port).first_endpoint()];
            of_nic.core_time = std::max(of_nic.core_time, Time{std::llround(row[Usage::core_time])});
            of_nic.cores_saturated =
                std::max(of_nic.cores_saturated, Time{std::llround(row[Usage::cores_saturated])});
        }
        if (!with_ticks) continue;
        for (const double ticks : queue_ticks_[port]) {
            all[port].queue_ticks.insert(all[port].queue_ticks.end(), Usage::buckets_in_tick_count,
                                         ticks / Usage::buckets_in_tick_count);
        }
    }
    return all;
}

fabric::ReceivedPayload SkipLedger::payload(const Connection& connection) const {
    const auto found = connections_.find(key_of(connection));
    if (found == connections_.end()) return {};
    fabric::ReceivedPayload skipped = found->second.in_spans;
    for (const auto& [account, share] : found->second.shares) {
        skipped.payload += Bytes{std::llround(account->payload * share)};
        skipped.last = std::max(skipped.last, account->last);
    }
    return skipped;
}

}  // namespace pcclab
