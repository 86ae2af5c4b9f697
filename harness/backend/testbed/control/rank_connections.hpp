// The coordinator's connections to its ranks, however those were launched.
#pragma once

#include "backend/testbed/control/messages.hpp"
#include "backend/testbed/launch/launcher_world.hpp"
#include "system/process.hpp"

namespace pcclab {

class RankConnections {
public:
    /// A message from a rank or, without one, the news that the rank is lost.
    struct RankEvent {
        HostId rank;
        std::optional<protocol::Message> message;
        /// Why it is lost, worded to follow the rank's name.
        std::string loss;
    };

    explicit RankConnections(const Scenario& scenario);
    RankConnections(RankConnections&&) = delete;
    ~RankConnections();

    /// Starts the ranks or accepts their connections, and returns once each has shown that it has this
    /// scenario. Throws InputError.
    void connect_all();

    HostId size() const { return static_cast<HostId>(links_.size()); }
    const std::string& launch() const { return launch_; }
    const std::string& host(HostId rank) const { return links_[rank].host; }
    /// Returns, for example, "rank 2 on node7".
    std::string name(HostId rank) const;
    bool is_lost(HostId rank) const { return links_[rank].is_lost; }

    /// A failure to send does not throw. receive() reports the rank as lost.
    void send(HostId rank, const protocol::Message& message);
    void broadcast(const protocol::Message& message);
    /// Returns the next event of any rank, or nothing at the deadline or after a signal. It also sends the
    /// heartbeats.
    std::optional<RankEvent> receive(SteadyClock::time_point deadline);
    /// Treats the rank as lost from here on.
    void mark_lost(HostId rank) { links_[rank].is_lost = true; }

    /// Waits for a message of this type from each of `ranks`, or from all if that is empty. It is for the
    /// steps before the start, and throws InputError if a rank reports an error, is lost, or takes too long.
    /// `task` is worded to follow "did not".
    template <class Expected>
    std::vector<Expected> gather(std::string_view task, std::vector<HostId> ranks = {}) {
        std::vector<Expected> all;
        for (protocol::Message& message :
             gather_any(protocol::Message{Expected{}}.index(), task, std::move(ranks))) {
            all.push_back(std::get<Expected>(std::move(message)));
        }
        return all;
    }

    /// Tells the ranks to exit, and waits a while for those that this process started.
    void shut_down(const protocol::Shutdown& shutdown);

private:
    struct RankLink {
        std::string host;
        std::optional<FrameChannel> channel;
        /// The process, or null if a launcher started the rank.
        std::unique_ptr<ChildProcess> child;
        bool is_lost = false;
        /// The channel's buffer may hold a whole message, which poll() would not show.
        bool may_have_more = true;
        /// Why a message could not be sent to the rank. It is empty until that happens.
        std::string send_error;
    };

    FileDescriptor open_channel(HostId rank);
    void start_here(HostId rank);
    void start_over_ssh();
    void accept_launched(const LauncherWorld& world);
    void check_hello(HostId rank, const protocol::Hello& hello);
    std::optional<RankEvent> try_receive(HostId rank);
    std::string describe_loss(RankLink& link, const std::string& loss) const;
    std::vector<protocol::Message> gather_any(std::size_t type, std::string_view task,
                                              std::vector<HostId> ranks);
    [[noreturn]] void fail_for(const RankEvent& event) const;

    const Scenario& scenario_;
    Time timeout_;
    std::map<std::string, std::string> digest_;
    std::string launch_ = "local";
    std::vector<RankLink> links_;
    HostId next_to_read_ = 0;
    SteadyClock::time_point next_heartbeat_;
    bool is_shut_down_ = false;
};

}  // namespace pcclab
