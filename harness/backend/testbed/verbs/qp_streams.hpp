// Sends messages on QPs. They are cut into RDMA writes, paced, batched into posts, and signaled only where a
// completion is needed.
#pragma once

#include "backend/testbed/verbs/firmware_loop.hpp"
#include "backend/testbed/verbs/queue_pairs.hpp"
#include "backend/testbed/verbs/run_clock.hpp"
#include "support/ring_queue.hpp"

namespace pcclab {

/// This allocates nothing once its queues have grown. send() and take() may throw VerbsFailure and
/// FirmwareFault.
class QpStreams {
public:
    class Listener {
    public:
        /// A write of the message that was queued with this `tag` has been acknowledged.
        virtual void on_delivered(std::uint32_t tag, Bytes size, bool ends_message) = 0;
        /// These two are called for two-sided connections only: a message has arrived, or `count`
        /// clear-to-sends have.
        virtual void on_received(std::uint32_t qp) = 0;
        virtual void on_cleared(std::uint32_t qp, std::uint32_t count) = 0;

    protected:
        ~Listener() = default;
    };

    /// Without `firmware`, nothing is paced.
    QpStreams(std::span<const PlannedQp> qps, QueuePairs& pairs, const PayloadMemory& memory, Bytes mtu,
              FirmwareLoop* firmware, Listener& listener);

    /// The firmware sees what follows on this QP as a new flow.
    void begin_flow(std::uint32_t qp, Time now);
    void queue_message(std::uint32_t qp, std::uint32_t tag, Bytes size);
    /// Discards the QP's messages that have not been posted.
    void drop_messages(std::uint32_t qp);
    /// Tells the sender, from the receiving end, that one more message may come.
    void queue_clear_to_send(std::uint32_t qp);

    void take(const WorkCompletion& done, Time now);
    /// Posts all that may leave, and returns the time at which more may. Under firmware it keeps `now`
    /// current, since events carry that time and a post is slow.
    Time send(const RunClock& clock, Time& now);

    const VerbsWork& work() const { return work_; }
    Bytes delivered(std::uint32_t qp) const { return states_[qp].delivered; }
    bool has_messages(std::uint32_t qp) const { return !states_[qp].messages.empty(); }

private:
    struct QueuedMessage {
        std::uint32_t tag;
        Bytes left;
    };

    /// A request that no completion has covered yet.
    struct PostedRequest {
        enum class Kind : std::uint8_t { part, last_part, probe, notice };

        Kind kind;
        std::uint32_t tag = 0;
        Bytes size;
        Time time{};
    };

    struct QpState {
        RingQueue<QueuedMessage> messages;
        RingQueue<PostedRequest> posted;
        bool is_active = false;
        /// The requests and bytes since the last signaled request, and whether a message ended among them.
        std::uint32_t unsignaled = 0;
        Bytes unsignaled_bytes;
        bool has_unsignaled_end = false;
        Time last_signal{};
        /// Positions in the QP's byte stream: how far it has been posted or has arrived, how far it is
        /// acknowledged, and how far the sender knows it to be verified.
        Bytes position;
        Bytes delivered;
        Bytes checked;
        /// The clear-to-sends that the receiving end has still to send.
        std::uint32_t clears_owed = 0;
    };

    void activate(std::uint32_t qp);
    /// Returns the size of the next write, or nothing if the QP must wait for a message, a completion or a
    /// notice.
    std::optional<Bytes> next_write(std::uint32_t qp) const;
    bool has_notice(const QpState& state) const;
    /// Returns when the pacer lets the QP send again, or nothing if the QP waits for something else.
    std::optional<Time> send_data(std::uint32_t qp, Time now);
    void send_notices(std::uint32_t qp, Time now);
    void add_write(std::uint32_t qp, Bytes size, Time now);
    void add(std::uint32_t qp, const WriteRequest& request, const PostedRequest& posted);
    void signal(std::uint32_t qp, Time now);
    void on_completed(std::uint32_t qp, std::uint32_t count, Time now);
    void on_data(std::uint32_t qp, std::uint32_t immediate);

    std::span<const PlannedQp> planned_;
    QueuePairs& pairs_;
    const PayloadMemory& memory_;
    Bytes mtu_;
    std::uint32_t depth_;
    FirmwareLoop* firmware_;
    Listener& listener_;
    std::vector<QpState> states_;
    /// The QPs that may have something to send. Those from `first_new_` on were added since the last send().
    std::vector<std::uint32_t> active_;
    std::size_t first_new_ = 0;
    VerbsWork work_;
};

}  // namespace pcclab
