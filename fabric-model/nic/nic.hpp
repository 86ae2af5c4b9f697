// An RDMA NIC, which joins its ports, the RoCE transport of nic/roce, and the cores that run its firmware.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/scheduled_device.hpp"
#include "nic/roce/requester.hpp"
#include "nic/roce/responder.hpp"
#include "runtime/notification_point.hpp"

namespace pcclab::fabric {

/// A NIC has one or two ports. It takes packets at line rate, so it never asks for a pause.
class Nic {
public:
    /// These are the chances that feedback is lost as it reaches this NIC.
    struct FeedbackLoss {
        double cnp = 0;
        double probe = 0;
    };

    /// `wires` are the server's ports from `first` on. Finished messages are added to `completions`.
    Nic(ScheduledDevice& server, const NicSettings& settings, std::shared_ptr<const cores::Firmware> firmware,
        const Wiring& wiring, Endpoint first, std::span<Port> wires, std::uint64_t seed,
        std::vector<Completion>& completions);
    Nic(Nic&&) = delete;

    void receive(Time now, Endpoint endpoint, const Packet& packet);
    /// Does all that is due. Throws FirmwareFault and RetriesExhausted, as receive() may.
    void step(Time now);
    /// Returns when step() next has work. A packet that could leave already counts as due `now`.
    Time next_event(Time now) const;

    Requester& requester() { return requester_; }
    const Requester& requester() const { return requester_; }
    Responder& responder() { return responder_; }
    const Responder& responder() const { return responder_; }
    cores::Cluster& cluster() { return cluster_; }
    const cores::Cluster& cluster() const { return cluster_; }

    /// Returns null if the NIC answers probes by itself, with no firmware.
    const cores::NotificationPoint* notification_point() const { return notification_point_.get(); }

    Endpoint first_endpoint() const { return ports_[0].endpoint; }
    void set_feedback_loss(FeedbackLoss loss) { feedback_loss_ = loss; }
    /// The firmware's clock has stood still for this long in all, over spans that were skipped.
    Time clock_loss() const { return requester_.clock_loss(); }
    /// Changes that as far as it can without taking the clock back past a time that firmware has seen. It
    /// does nothing to a NIC that was active just now, which may have a probe under way.
    void set_clock_loss(Time now, Time loss);
    /// Sums the bytes of all ports, without pause and credit frames.
    cores::PortTraffic traffic() const;

private:
    void transmit(Time now, std::size_t port);
    void on_probe(Time now, std::size_t port, const Packet& packet);
    void on_feedback(Time now, Packet packet);
    cores::PortTraffic& traffic_of(std::size_t port) { return cluster_.instance().nic_state().traffic[port]; }

    ScheduledDevice& server_;
    TrackedVector<NicPort> ports_;
    Random random_;
    NicClock clock_;
    FeedbackLoss feedback_loss_;
    cores::Cluster cluster_;
    Requester requester_;
    Responder responder_;
    std::unique_ptr<cores::NotificationPoint> notification_point_;
    /// The clock's loss last changed at the first of these times. The second is the latest that firmware had
    /// seen by then, less the loss that it saw it with.
    Time loss_changed_{};
    Time latest_seen_{};
};

inline Time Nic::next_event(Time now) const {
    Time next = std::min({cluster_.next_completion(), requester_.next_timer(), responder_.next_timer()});
    for (const NicPort& port : ports_) {
        const bool has_work = ((port.replies.occupied() | port.due.occupied()) & ~port.wire->blocked()) != 0;
        next =
            std::min(next, std::max({now, port.wire->free_at(), has_work ? now : port.pacing.next_time()}));
    }
    return next;
}

}  // namespace pcclab::fabric
