// How processes that a launcher started find the first of them, over TCP.
//
// The first writes its address and a new secret to a file in the working folder that only the user can read.
// Without a shared folder, PCCLAB_RENDEZVOUS=HOST:PORT and PCCLAB_SECRET give the same. Each end proves that
// it has the secret, which never crosses the network.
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

    /// The next to prove that it has the secret, or nothing by the deadline. Others are dropped.
    std::optional<FrameChannel> admit(SteadyClock::time_point deadline);
    /// What to check when a rank does not come.
    std::string hint() const;

private:
    struct Caller {
        FrameChannel channel;
        std::string challenge;
    };

    void accept_callers();
    bool has_proved(Caller& caller);

    std::string secret_;
    fs::path file_;
    Descriptor listener_;
    std::size_t most_callers_;
    std::list<Caller> callers_;
    std::size_t refused_ = 0;
};

/// Throws InputError if the first rank cannot be reached in time, or does not have the secret.
FrameChannel join_rendezvous(const LauncherWorld& world, Time patience);

}  // namespace pcclab
