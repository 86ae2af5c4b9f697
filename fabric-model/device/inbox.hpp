#pragma once

#include <span>
#include <vector>

#include "link/mailbox.hpp"

namespace pcclab::fabric {

/// Merges a device's incoming links into one order: by time, then by port.
class Inbox {
public:
    explicit Inbox(std::size_t ports) : mailboxes_(ports), active_((ports + 63) / 64) {}

    void attach(std::uint32_t port, Mailbox& mailbox) { mailboxes_[port] = &mailbox; }

    /// Between windows: shows what the peer of `port` has sent.
    void publish(std::uint32_t port) {
        active_[port / 64] |= std::uint64_t{1} << port % 64;
        earliest_ = std::min(earliest_, mailboxes_[port]->publish());
    }

    Time earliest() const { return earliest_; }

    struct Arrival {
        std::uint32_t port;
        /// Picoseconds after the first of its batch.
        std::uint32_t offset;
    };

    /// Everything that arrives before `end`, which is at most a window away. The caller then take()s each in
    /// turn. The list is valid until the next call on this thread.
    std::span<const Arrival> collect(Time end);
    const Mailbox::Entry& take(const Arrival& arrival) { return mailboxes_[arrival.port]->take(); }

    /// On their way here, without pause and credit frames.
    Bytes bytes_in_flight() const;

private:
    std::vector<Mailbox*> mailboxes_;
    /// A bit for each mailbox that holds something.
    std::vector<std::uint64_t> active_;
    Time earliest_ = never;
};

}  // namespace pcclab::fabric
