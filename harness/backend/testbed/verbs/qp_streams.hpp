// Messages on QPs: cut into writes, paced, gathered into posts, and signaled only where a completion is
// needed.
#pragma once

#include "backend/testbed/verbs/firmware_loop.hpp"
#include "backend/testbed/verbs/queue_pairs.hpp"
#include "backend/testbed/verbs/run_clock.hpp"
#include "support/ring_queue.hpp"

namespace pcclab {

/// Once its queues have grown it allocates nothing. Whatever sends or polls throws VerbsFailure and
/// FirmwareFault.
class QpStreams {
public:
    class Listener {
    public:
        /// A write of a message that was queued with this `tag` is acknowledged.
        virtual void on_delivered(std::uint32_t tag, Bytes size, bool ends_message) = 0;
        /// Only for two-sided connections.
        virtual void on_received(std::uint32_t qp) = 0;
        virtual void on_cleared(std::uint32_t qp, std::uint32_t count) = 0;

    protected:
        ~Listener() = default;
    };

    /// Without `firmware`, nothing is paced.
    QpStreams(std::span<const LaidQp> qps, QueuePairs& pairs, const PayloadMemory& memory, Bytes mtu,
              FirmwareLoop* firmware, Listener& listener);

    /// What follows on this QP is a new flow to the firmware.
    void begin_flow(std::uint32_t qp, Time now);
    void queue_message(std::uint32_t qp, std::uint32_t tag, Bytes size);
    /// Forgets what has not been posted.
    void drop_messages(std::uint32_t qp);
    /// On the receiving end: one more message may come.
    void queue_clear_to_send(std::uint32_t qp);

    void take(const WorkDone& done, Time now);
    /// Posts all that may leave, and returns when more may. Under firmware it keeps `now` current, since
    /// events carry it and a post takes time.
    Time send(const RunClock& clock, Time& now);

    const VerbsWork& work() const { return work_; }
    Bytes delivered(std::uint32_t qp) const { return ends_[qp].delivered; }
    bool has_messages(std::uint32_t qp) const { return !ends_[qp].messages.empty(); }

private:
    struct QueuedMessage {
        std::uint32_t tag;
        Bytes left;
    };

    /// A request that no completion has covered yet.
    struct Posted {
        enum class Kind : std::uint8_t { part, last_part, probe, notice };

        Kind kind;
        std::uint32_t tag = 0;
        Bytes size;
        Time time{};
    };

    struct End {
        RingQueue<QueuedMessage> messages;
        RingQueue<Posted> posted;
        bool is_listed = false;
        /// Since the last signaled request.
        std::uint32_t unsignaled = 0;
        Bytes unsignaled_bytes;
        bool has_unsignaled_end = false;
        Time last_signal{};
        /// In the stream: how far it is posted, or has arrived; acknowledged; and known by the sender to be
        /// checked.
        Bytes position;
        Bytes delivered;
        Bytes checked;
        std::uint32_t clears_owed = 0;
    };

    void list(std::uint32_t qp);
    /// Nothing if the QP must wait for a completion or a notice.
    std::optional<Bytes> next_write(std::uint32_t qp) const;
    bool has_notice(const End& end) const;
    /// When the QP may send again, or nothing if it must first hear something.
    std::optional<Time> send_data(std::uint32_t qp, Time now);
    void send_notices(std::uint32_t qp, Time now);
    void add_write(std::uint32_t qp, Bytes size, Time now);
    void add(std::uint32_t qp, const WriteRequest& request, const Posted& posted);
    void signal(std::uint32_t qp, Time now);
    void on_completed(std::uint32_t qp, std::uint32_t count, Time now);
    void on_data(std::uint32_t qp, std::uint32_t immediate);

    std::span<const LaidQp> laid_;
    QueuePairs& pairs_;
    const PayloadMemory& memory_;
    Bytes mtu_;
    std::uint32_t depth_;
    FirmwareLoop* firmware_;
    Listener& listener_;
    std::vector<End> ends_;
    /// The QPs that may have something to send, and those of them that are new since the last send.
    std::vector<std::uint32_t> listed_;
    std::size_t first_new_ = 0;
    VerbsWork work_;
};

}  // namespace pcclab
