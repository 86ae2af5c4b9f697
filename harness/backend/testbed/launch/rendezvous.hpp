// Connects the processes that a launcher started to rank 0, over TCP. rendezvous.cpp gives an account of the
// handshake.
#pragma once

#include <list>
#include <vector>

#include "backend/testbed/launch/channel.hpp"
#include "backend/testbed/launch/launcher_world.hpp"
#include "system/files.hpp"

namespace pcclab {

class RendezvousPoint {
public:
    /// Starts to listen. Throws InputError.
    explicit RendezvousPoint(const LauncherWorld& world);
    RendezvousPoint(RendezvousPoint&&) = delete;
    ~RendezvousPoint();

    /// Returns the next connection that proves that it has the secret, or nothing at the deadline. One that
    /// gives a wrong proof is closed.
    std::optional<FrameChannel> accept_rank(SteadyClock::time_point deadline);
    /// Returns advice for the user when a rank does not arrive.
    std::string hint() const;

private:
    /// A connection that has been sent a challenge, and has not yet answered it.
    struct PendingPeer {
        FrameChannel channel;
        std::string challenge;
    };

    void accept_pending();
    bool has_proved(PendingPeer& peer);

    std::string secret_;
    fs::path file_;
    FileDescriptor listener_;
    std::size_t most_pending_;
    std::list<PendingPeer> pending_;
    std::size_t refused_ = 0;
};

/// Connects to rank 0. Throws InputError if that cannot be reached in time, or does not have the secret.
FrameChannel join_rendezvous(const LauncherWorld& world, Time timeout);

}  // namespace pcclab
