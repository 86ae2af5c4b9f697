#include "workload/exchange/exchange_run.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pcclab {
namespace {

using LegKind = ExchangeLeg::Kind;

bool has_counts(const ExchangeLeg& leg) {
    return leg.kind == LegKind::credit && leg.connection.id % max_channels == 0;
}

}  // namespace

void ExchangeRun::start(const Collective& exchange, HostId host) {
    assert(unfinished_ == 0 && "the rank has finished its last exchange");
    const RankLegs legs = legs_of(exchange, host);
    is_dispatch_ = exchange.operation == Operation::dispatch;
    slots_ = ring_slots(exchange);
    unpacking_ = unpacking_time(exchange, legs);
    last_ = {host, host};
    out_.clear();
    in_.clear();
    writes_to_relay_ = writes_arrived_ = 0;
    unfinished_ = 1;
    for (const ExchangeLeg& leg : legs.in) {
        const Callback callback{id_, static_cast<std::uint32_t>(in_.size()) * causes + received};
        End& end = in_.emplace_back(End{leg});
        if (leg.messages() != 0) end.handle = transport_.open_receive(leg.connection, callback);
        for (; end.posted < leg.messages(); ++end.posted)
            transport_.post_receive(end.handle, leg.message(end.posted));
        messages_awaited_ += leg.messages();
        counts_awaited_ += std::uint32_t{has_counts(leg)};
        if (leg.kind == (is_dispatch_ ? LegKind::ring : LegKind::relay)) writes_to_relay_ += leg.writes;
    }
    for (const ExchangeLeg& leg : legs.out) {
        const Callback callback{id_, static_cast<std::uint32_t>(out_.size()) * causes + sent};
        out_.push_back({leg, leg.messages() != 0 ? transport_.open_send(leg.connection, callback) : 0});
        unfinished_ += leg.messages();
    }
    pair_up(LegKind::ring, LegKind::credit);
    pair_up(LegKind::credit, LegKind::ring);
    for (End& out : out_) advance(out);
}

void ExchangeRun::pair_up(LegKind sending, LegKind receiving) {
    std::uint32_t in = 0;
    for (std::uint32_t out = 0; out < out_.size(); ++out) {
        if (out_[out].leg.kind != sending) continue;
        while (in_[in].leg.kind != receiving) ++in;
        out_[out].partner = in;
        in_[in++].partner = out;
    }
}

/// Tokens are taken to be evenly mixed, so that each end has its share of what has arrived.
std::uint32_t ExchangeRun::writes_ready(const ExchangeLeg& leg) const {
    const bool passes_on = leg.kind == (is_dispatch_ ? LegKind::relay : LegKind::ring);
    if (!passes_on || writes_arrived_ == writes_to_relay_ || leg.writes == 0) return leg.writes;
    const std::uint64_t share = (writes_arrived_ * leg.writes + writes_to_relay_ - 1) / writes_to_relay_;
    return std::min(static_cast<std::uint32_t>(share), leg.writes - 1);
}

std::uint32_t ExchangeRun::allowed(const End& out) const {
    const ExchangeLeg& leg = out.leg;
    if (leg.kind == LegKind::direct) return leg.messages();
    if (leg.kind == LegKind::credit)
        return std::min(leg.signals, std::uint32_t{has_counts(leg)} + in_[out.partner].completed / 2);
    if (counts_awaited_ != 0) return 0;
    const std::uint32_t ready = writes_ready(leg);
    // NVLink takes messages in the order given, so each GPU has only two pieces queued for another.
    if (leg.kind == LegKind::relay)
        return std::min(ready == leg.writes ? leg.messages() : ready, out.completed + 2);
    const End& credit = in_[out.partner];
    return 2 * std::min(ready, slots_ + credit.completed - std::uint32_t{has_counts(credit.leg)});
}

void ExchangeRun::advance(End& out) {
    for (const std::uint32_t most = allowed(out); out.posted < most; ++out.posted)
        transport_.post_send(out.handle, out.leg.message(out.posted));
}

void ExchangeRun::advance_all(LegKind kind) {
    for (End& out : out_) {
        if (out.leg.kind == kind) advance(out);
    }
}

void ExchangeRun::on_received(End& in) {
    const LegKind kind = in.leg.kind;
    ++in.completed;
    if (has_counts(in.leg) && in.completed == 1 && --counts_awaited_ == 0) {
        for (End& out : out_) advance(out);
    }
    if (kind == LegKind::ring || kind == LegKind::credit) advance(out_[in.partner]);
    // A chunk is there once its ring's tail has moved.
    const bool is_to_relay = is_dispatch_ ? kind == LegKind::ring && in.completed % 2 == 0
                                          : kind == LegKind::relay && in.completed <= in.leg.writes;
    if (is_to_relay) {
        ++writes_arrived_;
        advance_all(is_dispatch_ ? LegKind::relay : LegKind::ring);
    }
    if (--messages_awaited_ != 0) return;
    last_ = {in.leg.connection.from, in.leg.connection.to};
    transport_.wake_at(transport_.now() + unpacking_, {id_, unpacked});
}

void ExchangeRun::resume(std::uint32_t token) {
    if (token % causes == received) return on_received(in_[token / causes]);
    if (token % causes == sent) {
        ++out_[token / causes].completed;
        advance(out_[token / causes]);
    }
    if (--unfinished_ == 0) transport_.notify(done_);
}

std::string ExchangeRun::waiting() const {
    const auto is_open = [](const End& end) { return end.completed != end.posted; };
    if (const auto out = std::ranges::find_if(out_, is_open); out != out_.end())
        return fmt::format("its writes to rank {} to be acknowledged", out->leg.connection.to);
    const auto in = std::ranges::find_if(in_, is_open);
    return in != in_.end() ? fmt::format("the writes of rank {}", in->leg.connection.from) : "its own kernel";
}

}  // namespace pcclab
