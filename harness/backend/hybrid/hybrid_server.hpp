// The hybrid back end's part in one server. While the server runs, it starts each rank's part of a collective
// as messages or keeps the rank waiting, as was decided beforehand, and posts a notice for the coordinator.
// Between windows it takes the coordinator's orders.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "backend/hybrid/activity.hpp"
#include "workload/collective/collective_run.hpp"

namespace pcclab {

struct Notice {
    enum class Kind : std::uint8_t { joined, finished, flow_opened, flow_ended };

    Kind kind;
    Time time;
    RankTicket ticket;
    /// A rank's notice has these. `finished` says that its messages are done, and which was the last.
    Activity* activity = nullptr;
    std::uint64_t run = 0;
    std::uint32_t rank = 0;
    bool on_packets = true;
    HostPair last_transfer;
};

/// All servers post here, from whichever threads run them.
class NoticeBoard {
public:
    void post(const Notice& notice);
    /// Returns the time of the first notice, or `never`.
    Time earliest() const { return earliest_; }
    /// Moves the notices to `taken`, in an order that does not depend on the threads.
    void take_all(std::vector<Notice>& taken);

    void list_state(auto& state) { state(notices_, earliest_); }

private:
    std::mutex mutex_;
    std::vector<Notice> notices_;
    Time earliest_ = never;
};

/// The activities of the collectives, by job and then by the collective's id. One in a server has none.
using ActivityTable = std::vector<std::vector<std::unique_ptr<Activity>>>;

class HybridServer final : public TrafficHook, Waiter {
public:
    HybridServer(Deployment& deployment, std::uint32_t index, const ActivityTable& activities,
                 NoticeBoard& notices);
    HybridServer(HybridServer&&) = delete;

    // An order for a rank that has left meanwhile does nothing.

    /// Has a waiting rank send the messages of `rest` from `now` on. Unless it is the whole collective, the
    /// part before it has been skipped.
    void send(RankTicket ticket, Time now, std::shared_ptr<const Collective> rest, bool is_whole);
    /// Keeps a rank that is sending from leaving until it is released.
    void keep(RankTicket ticket);
    /// Lets a rank leave at `time`, or when its messages are done.
    void release(RankTicket ticket, Time time, HostPair last_transfer);
    /// Returns null unless the rank is sending.
    CollectiveRun* messages_of(RankTicket ticket) const;

    /// The transport, and the messages of each rank, get names.
    void list_state(State& state);

private:
    struct Slot {
        /// The serial number of its ticket changes when the rank leaves.
        Notice joined;
        HostId host = 0;
        Callback done;
        std::unique_ptr<CollectiveRun> messages;
        std::shared_ptr<const Collective> rest;
        bool is_sending = false;
        Time earliest_leave{};
        HostPair last_transfer;
    };

    /// What the NICs of a communicator's ranks in this server last did for it.
    struct CommunicatorClock {
        /// Its last run ended at the first of these times, and its last run on packets at the second.
        Time end{};
        Time packets_end{};
        /// The NIC of each port that sent had lost this much of its clock by then.
        std::map<fabric::Endpoint, Time> losses;
        /// This says how much that run's collective matters to its job.
        double weight = 0;
    };

    /// What the server waits for. A token holds one of these, and a slot's index.
    enum Cause : std::uint8_t { start_messages, messages_done, leave, causes };

    void join(const Collective& collective, HostId host, Callback done) override;
    HostPair slowest_transfer() const override { return last_transfer_; }
    void on_flow_opened(Transport::Handle handle) override;
    void on_flow_ended(Transport::Handle handle) override;
    void resume(std::uint32_t token) override;

    Callback callback(Cause cause, std::uint32_t slot) const { return {id_, slot * causes + cause}; }
    bool is_current(RankTicket ticket) const {
        return slots_[ticket.slot].joined.ticket.serial == ticket.serial;
    }
    void add_slot();
    void list_rest(State& state, Slot& slot);
    void wake_between_windows(Time time, Cause cause, std::uint32_t slot);
    void send_messages(std::uint32_t index, const Collective& collective);
    void finish_messages(std::uint32_t index);
    void let_go(std::uint32_t index);
    CommunicatorClock& clock_of(const Slot& slot) { return clocks_[slot.joined.activity->communicator]; }
    std::span<const fabric::Endpoint> sources_of(const Slot& slot) const;
    void set_clocks(const Slot& slot);

    fabric::Fabric& fabric_;
    PacketTransport& transport_;
    WaiterId id_;
    std::uint32_t index_;
    const ActivityTable& activities_;
    NoticeBoard& notices_;
    std::deque<Slot> slots_;
    std::vector<std::uint32_t> free_slots_;
    std::map<const CommunicatorState*, CommunicatorClock> clocks_;
    HostPair last_transfer_;
};

}  // namespace pcclab
