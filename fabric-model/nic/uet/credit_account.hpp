// The credit that a UET QP holds from its receiver, and what it asks for.
#pragma once

#include <algorithm>

#include "nic/uet/uet_wire.hpp"

namespace pcclab::fabric::uet {

/// A QP starts with speculative credit, and forfeits what is left of it at the first reply. It may send while
/// it has any, so it can overdraw by a part of a packet.
class CreditAccount {
public:
    CreditAccount() = default;
    explicit CreditAccount(Bytes speculative) : held_(speculative) {}

    bool has_credit() const { return held_ > Bytes{}; }
    /// Tells whether the receiver has been asked for more than it has granted.
    bool awaits_pull() const { return asked_ > pulled_; }
    void spend(Bytes size) { held_ -= size; }

    void end_speculation() {
        if (std::exchange(is_speculating_, false)) held_ = std::min(held_, Bytes{});
    }

    /// Returns false for a pull that brings nothing new.
    bool take_pull(const Packet& pull, Bytes most) {
        const std::int64_t total = widen_psn<24>(pull.psn, pulled_);
        if (total <= pulled_) return false;
        held_ = std::min(held_ + credit_unit * (total - pulled_), most);
        pulled_ = total;
        return true;
    }

    /// Returns the total to ask for, with this much still to send. The QP shares its NIC with `rivals`
    /// others.
    std::int64_t ask(Bytes backlog, Bytes frame, std::uint32_t rivals) {
        Bytes need = backlog - held_;
        if (is_speculating_ && backlog > Bytes{}) need = std::max(need, frame);
        if (need > Bytes{}) need = need / (rivals + 1);
        if (backlog > Bytes{} && !has_credit()) need = std::max(need, 1_B - held_);
        const std::int64_t target = pulled_ + (need > Bytes{} ? divide_up(need.count(), credit_unit.count())
                                                              : need.count() / credit_unit.count());
        asked_ = std::max(asked_, target);
        return target;
    }

    void list_state(auto& state) { state(held_, pulled_, asked_, is_speculating_); }

private:
    Bytes held_;
    /// These two are totals, in units of credit.
    std::int64_t pulled_ = 0;
    std::int64_t asked_ = 0;
    bool is_speculating_ = true;
};

}  // namespace pcclab::fabric::uet
