#include "workload/exchange/exchange_legs.hpp"

#include <algorithm>

#include "support/random.hpp"
#include "units/count_of.hpp"
#include "workload/exchange/token_routing.hpp"

namespace pcclab {
namespace {

using Kind = ExchangeLeg::Kind;

/// An atomic add has eight bytes.
constexpr Bytes signal_size = 8_B;
/// What a GPU passes to another on NVLink goes in this many pieces, so that it overlaps the network's part.
constexpr std::uint32_t relay_pieces = 64;

/// Lists the legs between a token's `owner` and a `holder` of its experts. A dispatch goes from the first to
/// the second, and a combine the other way.
class LegLister {
public:
    LegLister(const Collective& collective, HostId host)
        : collective_(collective),
          routing_(*collective.routing),
          exchange_(routing_.exchange()),
          group_(*collective.group),
          host_(host),
          own_(group_.location_of(host)),
          token_(exchange_.token_size(collective.operation)),
          share_(count_of(collective.size) / count_of(exchange_.size(collective.operation))) {}

    RankLegs list() && {
        if (exchange_.mode == ExchangeMode::low_latency) {
            // Each rank begins with another peer, as the random order of its tokens has it.
            for (std::uint32_t step = 1; step < group_.size(); ++step) {
                const HostId peer = group_.hosts()[(own_.rank + step) % group_.size()];
                add_direct(host_, peer);
                add_direct(peer, host_);
            }
            return std::move(legs_);
        }
        const auto servers = static_cast<std::uint32_t>(group_.servers().size());
        for (std::uint32_t step = 1; step < servers; ++step)
            add_rings(host_, relay_in((own_.server + step) % servers));
        for (const HostId owner : owners_through(host_)) {
            if (owner != host_) add_rings(owner, host_);
        }
        for (const HostId peer : group_.servers()[own_.server]) {
            if (peer == host_) continue;
            add_relay(host_, peer);
            add_relay(peer, host_);
        }
        return std::move(legs_);
    }

private:
    const TokenRouting::Counts& counts_of(HostId owner) const {
        return routing_.of_sender(group_.location_of(owner).rank);
    }

    HostId relay_in(std::uint32_t server) const {
        const std::vector<HostId>& gpus = group_.servers()[server];
        return gpus[own_.local % gpus.size()];
    }

    /// Returns the ranks whose tokens enter a server through this GPU of it. It is among them itself.
    std::vector<HostId> owners_through(HostId relay) const {
        const Communicator::Location location = group_.location_of(relay);
        const std::size_t width = group_.servers()[location.server].size();
        std::vector<HostId> owners;
        for (const std::vector<HostId>& gpus : group_.servers()) {
            for (std::size_t local = location.local; local < gpus.size(); local += width)
                owners.push_back(gpus[local]);
        }
        return owners;
    }

    Connection connection(ConnectionKind kind, std::uint32_t channel, HostId from, HostId to) const {
        Connection made = group_.connection(kind, channel, from, to, from);
        made.turn = channel + from + to;
        made.qps = 1;
        made.splits = false;
        made.is_eager = true;
        return made;
    }

    /// A back end may run only a share of an exchange. Small counts are rounded either way, to keep the sum.
    ExchangeLeg leg(Kind kind, ConnectionKind carrier, std::uint32_t channel, HostId owner, HostId holder,
                    std::uint32_t tokens) const {
        if (share_ != 1) {
            constexpr std::uint32_t steps = 1024;
            const double rounding = pick(mix(mix(owner, holder), channel), steps);
            tokens = static_cast<std::uint32_t>(tokens * share_ + rounding / steps);
        }
        if (collective_.operation == Operation::combine) std::swap(owner, holder);
        return {kind, connection(carrier, channel, owner, holder), tokens, token_, 0, 1};
    }

    void add(const ExchangeLeg& made) {
        (made.connection.from == host_ ? legs_.out : legs_.in).push_back(made);
    }

    /// NVLink needs no QPs, and takes all the tokens at once.
    void add_direct(HostId owner, HostId holder) {
        const std::uint32_t experts = routing_.experts_on_rank();
        const bool is_local = group_.location_of(owner).server == group_.location_of(holder).server;
        const std::uint32_t qps = is_local ? 1 : std::min(experts, max_channels);
        const auto counts = std::span{counts_of(owner).to_expert}.subspan(
            std::size_t{group_.location_of(holder).rank} * experts, experts);
        for (std::uint32_t qp = 0; qp < qps; ++qp) {
            std::uint32_t tokens = 0;
            for (std::uint32_t expert = qp; expert < experts; expert += qps) tokens += counts[expert];
            ExchangeLeg made = leg(Kind::direct, ConnectionKind::pairs, qp, owner, holder, tokens);
            made.writes = is_local ? std::min(made.tokens, 1U) : made.tokens;
            add(made);
        }
    }

    void add_rings(HostId owner, HostId relay) {
        const std::uint32_t tokens = counts_of(owner).to_server[group_.location_of(relay).server];
        const std::uint32_t chunk = ExpertExchange::chunk_tokens(collective_.operation, group_.size());
        const std::uint32_t channels = exchange_.channels;
        for (std::uint32_t channel = 0; channel < channels; ++channel) {
            ExchangeLeg ring = leg(Kind::ring, ConnectionKind::ring, channel, owner, relay,
                                   (tokens + channels - 1 - channel) / channels);
            ring.writes = ring.signals = (ring.tokens + chunk - 1) / chunk;
            add(ring);
            // The last moves of the head free nothing that this run needs, and are left out.
            const std::uint32_t heads = ring.writes - std::min(ring.writes, ring_slots(collective_));
            add({.kind = Kind::credit,
                 .connection =
                     connection(ConnectionKind::tree, channel, ring.connection.to, ring.connection.from),
                 .signals = heads + (channel == 0 ? 1 : 0)});
        }
    }

    void add_relay(HostId relay, HostId holder) {
        std::uint32_t tokens = 0;
        for (const HostId owner : owners_through(relay))
            tokens += counts_of(owner).to_rank[group_.location_of(holder).rank];
        ExchangeLeg made = leg(Kind::relay, ConnectionKind::phased, 0, relay, holder, tokens);
        made.writes = std::min(made.tokens, relay_pieces);
        add(made);
    }

    const Collective& collective_;
    const TokenRouting& routing_;
    const ExpertExchange& exchange_;
    const Communicator& group_;
    HostId host_;
    Communicator::Location own_;
    Bytes token_;
    double share_;
    RankLegs legs_;
};

}  // namespace

Bytes ExchangeLeg::message(std::uint32_t index) const {
    const bool alternates = kind == Kind::ring;
    if (alternates ? index % 2 == 1 : index >= writes) return signal_size;
    return token * ((tokens + writes - 1 - (alternates ? index / 2 : index)) / writes);
}

Bytes ExchangeLeg::bytes() const {
    return token * tokens + signal_size * signals;
}

RankLegs legs_of(const Collective& exchange, HostId host) {
    return LegLister{exchange, host}.list();
}

std::uint32_t ring_slots(const Collective& exchange) {
    return ExpertExchange::ring_tokens /
           ExpertExchange::chunk_tokens(exchange.operation, exchange.group->size());
}

/// The normal kernels copy tokens out as they come. A low-latency dispatch reads them and writes them again,
/// and a combine reads them and adds them up.
Time unpacking_time(const Collective& exchange, const RankLegs& legs) {
    const Rate memory = exchange.method.kernel.copy;
    if (memory == Rate{} || exchange.routing->exchange().mode == ExchangeMode::normal) return {};
    Bytes received;
    for (const ExchangeLeg& leg : legs.in) received += leg.bytes();
    return memory.time_for(received * (exchange.operation == Operation::dispatch ? 2 : 1));
}

CollectivePhase phase_of_exchange(const Collective& exchange) {
    const bool is_normal = exchange.routing->exchange().mode == ExchangeMode::normal;
    const bool crosses = exchange.group->servers().size() > 1;
    // The exchange of counts delays the normal kernels as a clear-to-send would.
    CollectivePhase phase{
        .depth = {crosses ? 1U : 0U, !crosses || (is_normal && exchange.group->widest() > 1) ? 1U : 0U},
        .is_cleared = is_normal};
    std::uint32_t most_writes = 1;
    for (const HostId host : exchange.group->hosts()) {
        const RankLegs legs = legs_of(exchange, host);
        for (const ExchangeLeg& leg : legs.out) {
            if (leg.messages() != 0) phase.transfers.push_back({leg.connection, leg.bytes()});
            if (!exchange.group->stays_in_server(leg.connection))
                most_writes = std::max(most_writes, leg.writes);
        }
        phase.software.last = std::max(phase.software.last, unpacking_time(exchange, legs));
    }
    phase.software.fill = phase.software.last;
    phase.messages = most_writes;
    phase.slice_share = 1.0 / most_writes;
    phase.slots = is_normal ? ring_slots(exchange) : most_writes;
    return phase;
}

}  // namespace pcclab
