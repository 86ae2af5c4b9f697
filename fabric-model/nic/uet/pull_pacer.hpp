// The receiver's side of UET's credits.
#pragma once

#include "nic/requester.hpp"

namespace pcclab::fabric::uet {

/// Gives the senders turns, first those that have asked for credit and then the others. Each turn raises a
/// PULL event, whose handler says how much to grant and how soon the next turn comes.
class PullPacer {
public:
    /// The pacer's context is the first of the NIC's.
    static constexpr cores::FlowId flow = 0;

    explicit PullPacer(const NicParts& parts);

    /// Takes any packet from a sender. `pull` is addressed as a reply to it.
    void note(Time now, QpIndex index, const Packet& packet, const Packet& pull);
    Time next_timer() const { return has_turns() ? next_turn_ : never; }
    /// Throws FirmwareFault.
    void fire_timer(Time now);
    void apply_result(Time now, const cores::CcResult& result);
    void set_clock_back(Time span) { clock_.offset -= span; }

    void list_state(auto& state) {
        state(clock_, senders_, asking_, satisfied_, turn_, turn_began_, target_at_turn_, next_turn_,
              counted_);
    }

private:
    static constexpr QpIndex nobody = UINT32_MAX;

    struct Sender {
        /// The pull goes back on the plane that the sender last used.
        Packet pull;
        /// These are totals, in units of credit.
        std::int64_t target = 0;
        std::int64_t granted = 0;
        bool is_asking = false;
        bool is_satisfied = false;
    };

    bool has_turns() const { return turn_ != nobody || !asking_.empty() || !satisfied_.empty(); }
    void list(QpIndex index);
    QpIndex next_sender();
    void send_pull(const Sender& sender);

    const NicSettings& settings_;
    std::span<NicPort> ports_;
    NicClock clock_;
    cores::Cluster& cluster_;
    Rate rate_;
    TrackedVector<Sender> senders_;
    RingQueue<QpIndex> asking_;
    RingQueue<QpIndex> satisfied_;
    /// This sender's turn began at `turn_began_`, and the firmware has yet to answer.
    QpIndex turn_ = nobody;
    Time turn_began_{};
    std::int64_t target_at_turn_ = 0;
    Time next_turn_{};
    /// These count the packets since the last event.
    cores::UetDetails counted_;
};

}  // namespace pcclab::fabric::uet
