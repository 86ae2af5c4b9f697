// An RDMA NIC, which joins its ports, one of the transports of nic/roce and nic/uet, and the cores that run
// its firmware.
#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "engine/scheduled_device.hpp"
#include "nic/roce/roce_requester.hpp"
#include "nic/roce/roce_responder.hpp"
#include "nic/uet/uet_requester.hpp"
#include "nic/uet/uet_responder.hpp"
#include "runtime/notification_point.hpp"

namespace pcclab::fabric {

/// A NIC has one or two ports, or one on each plane. It takes packets at line rate, so it never asks for a
/// pause.
class Nic {
public:
    /// These are the chances that feedback is lost as it reaches this NIC.
    struct FeedbackLoss {
        double cnp = 0;
        double probe = 0;
    };

    /// `wires` are the server's ports from `first` on. Finished messages are added to `completions`.
    /// `routes` names the server's present ones.
    Nic(ScheduledDevice& server, const NicSettings& settings, std::shared_ptr<const cores::Firmware> firmware,
        const Routes* const& routes, Endpoint first, std::span<Port> wires, std::uint64_t seed,
        std::vector<Completion>& completions);
    Nic(Nic&&) = delete;

    void receive(Time now, Endpoint endpoint, const Packet& packet);
    /// Does all that is due. Throws FirmwareFault and RetriesExhausted, as receive() may.
    void step(Time now);
    /// Returns when step() next has work. A packet that could leave already counts as due `now`.
    Time next_event(Time now) const;

    Requester& requester() {
        return std::visit([](auto& one) -> Requester& { return one.requester; }, transport_);
    }
    const Requester& requester() const {
        return std::visit([](const auto& one) -> const Requester& { return one.requester; }, transport_);
    }
    const Responder& responder() const {
        return std::visit([](const auto& one) -> const Responder& { return one.responder; }, transport_);
    }
    cores::Cluster& cluster() { return cluster_; }
    const cores::Cluster& cluster() const { return cluster_; }

    /// Returns null if the NIC answers probes by itself, with no firmware.
    const cores::NotificationPoint* notification_point() const { return notification_point_.get(); }

    Endpoint first_endpoint() const { return ports_[0].endpoint; }
    void set_feedback_loss(FeedbackLoss loss) { feedback_loss_ = loss; }
    /// Sends every RoCE QP a CNP each `interval`, marked or not. `never` ends the storm.
    void set_cnp_storm(Time now, Time interval);
    /// The firmware's clock has stood still for this long in all, over spans that were skipped.
    Time clock_loss() const { return requester().clock_loss(); }
    /// Changes that as far as it can without taking the clock back past a time that firmware has seen. It
    /// does nothing to a NIC that was active just now, which may have a probe under way.
    void set_clock_loss(Time now, Time loss);
    /// Sums the bytes of all ports, without pause and credit frames.
    cores::PortTraffic traffic() const;

    /// Packs the QPs that have gone out of use. Call it between events.
    void tidy();
    void list_state(State& state);

private:
    /// The two halves of a transport. They are held by their own types, so that a packet's whole path can be
    /// inlined.
    template <class Sender, class Receiver>
    struct Halves {
        explicit Halves(const NicParts& parts) : responder(parts), requester(parts) {}
        Time next_timer() const { return std::min(requester.next_timer(), responder.next_timer()); }

        Receiver responder;
        Sender requester;
    };
    using Roce = Halves<RoceRequester, RoceResponder>;
    using Uet = Halves<UetRequester, UetResponder>;
    using Transport = std::variant<Roce, Uet>;

    static Transport make_transport(const NicParts& parts, HostId host);
    void receive(Roce& roce, Time now, std::size_t port, const Packet& packet);
    static void receive(Uet& uet, Time now, const Packet& packet);
    template <class Kind>
    void step(Kind& transport, Time now);
    void step_uet(Time now);
    static void apply(Roce& roce, Time now, const cores::Cluster::Decision& decision);
    static void apply(Uet& uet, Time now, const cores::Cluster::Decision& decision);
    template <class Kind>
    void transmit(Kind& transport, Time now, std::size_t port);
    void on_probe(RoceResponder& responder, Time now, std::size_t port, const Packet& packet);
    /// Firmware sees a NIC's planes as one port.
    cores::PortTraffic& traffic_of(std::size_t port) {
        return cluster_.instance().nic_state().traffic[has_planes_ ? 0 : port];
    }

    ScheduledDevice& server_;
    TrackedVector<NicPort> ports_;
    Random random_;
    NicClock clock_;
    FeedbackLoss feedback_loss_;
    cores::Cluster cluster_;
    bool has_planes_;
    Transport transport_;
    std::unique_ptr<cores::NotificationPoint> notification_point_;
    /// The clock's loss last changed at the first of these times. The second is the latest that firmware had
    /// seen by then, less the loss that it saw it with.
    Time loss_changed_{};
    Time latest_seen_{};
};

inline Time Nic::next_event(Time now) const {
    const Roce* const roce = std::get_if<Roce>(&transport_);
    Time next = std::min(cluster_.next_completion(),
                         roce != nullptr ? roce->next_timer() : std::get_if<Uet>(&transport_)->next_timer());
    for (const NicPort& port : ports_) {
        const bool has_work = ((port.replies.occupied() | port.due.occupied()) & ~port.wire->blocked()) != 0;
        next =
            std::min(next, std::max({now, port.wire->free_at(), has_work ? now : port.pacing.next_time()}));
    }
    return next;
}

}  // namespace pcclab::fabric
