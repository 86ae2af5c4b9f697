// The account of what was skipped. Each byte of it is taken to add to the counters what a byte of the same
// traffic added when it went as packets.
#pragma once

#include <array>
#include <map>
#include <memory>

#include "backend/hybrid/usage.hpp"

namespace pcclab {

class SkipLedger {
public:
    /// The skipped bytes of one collective or flow. Its owner keeps `payload` and `last` up to date.
    struct Account {
        std::uint64_t number;
        std::uint32_t job;
        std::shared_ptr<const LinkUse> use;
        Usage per_byte;
        double payload = 0;
        Time last{};
        /// Each part of the books is brought up to date only when it is read. This is the payload that each
        /// has.
        std::array<double, 4> booked{};
    };

    explicit SkipLedger(const Deployment& deployment);

    UsageMeter& meter() { return meter_; }
    /// Opens an account whose bytes the connections share in proportion. It is never closed.
    Account* open_for_repeats(std::uint32_t job, std::shared_ptr<const LinkUse> use);
    /// Opens an account whose bytes the owner gives to the connections, by add_payload().
    Account* open_for_span(std::uint32_t job, std::shared_ptr<const LinkUse> use, Usage per_byte);
    void add_payload(const Connection& connection, Bytes payload, Time now);
    /// Books all that the account has so far. Call this before changing its `use` or its `per_byte`.
    void settle(Account& account);
    void close(Account& account);

    /// These three are as Skipper's.
    SkippedTotals totals();
    std::vector<SkippedAtPort> ports(Skipper::Detail detail);
    fabric::ReceivedPayload payload(const Connection& connection) const;

    /// The accounts get names.
    void list_state(State& state) {
        state(accounts_, accounts_opened_);
        for (const auto& entry : accounts_) state.name(entry.second);
        state(meter_, connections_, payload_of_job_, servers_, all_links_, hops_, ports_, queue_ticks_);
    }

private:
    enum Part : std::uint8_t { of_payload, of_servers, of_ports, of_queue_ticks };

    struct ConnectionEntry {
        fabric::ReceivedPayload in_spans;
        /// The connection has this share of each of these accounts.
        std::vector<std::pair<const Account*, double>> shares;
    };
    using ConnectionKey = std::array<std::uint32_t, 4>;

    static ConnectionKey key_of(const Connection& one) { return {one.job, one.from, one.to, one.id}; }
    void book(Account& account, Part part);

    const Deployment& deployment_;
    UsageMeter meter_;
    /// The key is the account's number.
    std::map<std::uint64_t, Account> accounts_;
    std::uint64_t accounts_opened_ = 0;
    std::map<ConnectionKey, ConnectionEntry> connections_;
    std::vector<double> payload_of_job_;
    CountRow servers_;
    /// This row sums the first counts of all the links' rows.
    CountRow all_links_;
    double hops_ = 0;
    /// These two are indexed by PortId.
    std::vector<CountRow> ports_;
    std::vector<CountRow> queue_ticks_;
};

}  // namespace pcclab
