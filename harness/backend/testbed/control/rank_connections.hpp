#pragma once

#include "backend/testbed/control/messages.hpp"
#include "backend/testbed/launch/launcher_world.hpp"
#include "system/process.hpp"

namespace pcclab {

/// The coordinator's lines to its ranks, however they were launched.
class RankConnections {
public:
    /// A message, or else the news that the rank is lost.
    struct Heard {
        HostId rank;
        std::optional<talk::Message> message;
        /// Follows the rank's name.
        std::string loss;
    };

    explicit RankConnections(const Scenario& scenario);
    RankConnections(RankConnections&&) = delete;
    ~RankConnections();

    /// Starts or meets the ranks, and returns once each has shown that it has this scenario. Throws
    /// InputError.
    void assemble();

    HostId size() const { return static_cast<HostId>(lines_.size()); }
    const std::string& launch() const { return launch_; }
    const std::string& host(HostId rank) const { return lines_[rank].host; }
    /// "rank 2 on node7"
    std::string name(HostId rank) const;
    bool is_lost(HostId rank) const { return lines_[rank].is_lost; }

    /// If the rank is lost, `next` says so.
    void tell(HostId rank, const talk::Message& message);
    void tell_all(const talk::Message& message);
    /// Nothing by the deadline, or after a signal. It keeps the ranks told that the coordinator is there.
    std::optional<Heard> next(SteadyClock::time_point deadline);
    /// Stops listening to it.
    void give_up_on(HostId rank) { lines_[rank].is_lost = true; }

    /// Before the start: the next message of each of `ranks`, or of all. `task` follows "did not". Throws
    /// InputError if any rank has trouble, is lost, or takes too long.
    template <class Wanted>
    std::vector<Wanted> gather(std::string_view task, std::vector<HostId> ranks = {}) {
        std::vector<Wanted> all;
        for (talk::Message& message : gather_any(talk::Message{Wanted{}}.index(), task, std::move(ranks))) {
            all.push_back(std::get<Wanted>(std::move(message)));
        }
        return all;
    }

    /// Ends the ranks, and waits a while for those that it started.
    void dismiss(const talk::Shutdown& farewell);

private:
    struct Line {
        std::string host;
        std::optional<FrameChannel> channel;
        /// Null if a launcher started it.
        std::unique_ptr<ChildProcess> child;
        bool is_lost = false;
        /// It may have a whole message that no poll would show.
        bool may_have_more = true;
        /// Why a message could not be sent to it.
        std::string refusal;
    };

    Descriptor open_channel(HostId rank);
    void start_here(HostId rank);
    void start_over_ssh();
    void meet_launched(const LauncherWorld& world);
    void check_hello(HostId rank, const talk::Hello& hello);
    std::optional<Heard> take(HostId rank);
    std::string describe_loss(Line& line, const std::string& loss) const;
    std::vector<talk::Message> gather_any(std::size_t kind, std::string_view task, std::vector<HostId> ranks);
    [[noreturn]] void fail_for(const Heard& heard) const;

    const Scenario& scenario_;
    Time timeout_;
    std::map<std::string, std::string> outline_;
    std::string launch_ = "local";
    std::vector<Line> lines_;
    HostId next_to_hear_ = 0;
    SteadyClock::time_point next_heartbeat_;
    bool is_dismissed_ = false;
};

}  // namespace pcclab
