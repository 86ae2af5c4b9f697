// Writes the KV caches of one worker's GPUs into the memory of decode replicas.
#pragma once

#include <deque>

#include "workload/inference/serving_messages.hpp"

namespace pcclab {

/// Each pair of GPUs keeps one connection for all requests.
class KvSender final : Waiter {
public:
    class Listener {
    public:
        virtual void on_kv_sent(const KvSent& sent) = 0;

    protected:
        ~Listener() = default;
    };

    KvSender(const Messenger& messenger, const Replica& replica, const Replica::Worker& worker,
             Listener& listener);
    KvSender(KvSender&&) = delete;

    /// Returns whether a worker has a GPU of a TP group.
    static bool has_part_in(const Replica& replica, const Replica::Worker& worker, std::uint32_t group) {
        return worker.first_place < (group + 1) * replica.pool->tp &&
               group * replica.pool->tp < worker.end_place;
    }

    /// Sends a part in the layers from `first` up to `end`.
    void send(const KvPart& part, std::uint32_t first, std::uint32_t end);
    /// Call this once a request's last part has been given to send(). The listener hears of the request when
    /// all of it is acknowledged, which may be at once.
    void seal(std::uint32_t request);

    void list_state(auto& state) { state(links_, link_index_, transfers_); }

private:
    struct Write {
        std::uint32_t request;
        Bytes unposted;
        std::uint32_t unacknowledged = 0;
    };
    struct Link {
        Transport::Handle handle;
        std::deque<Write> writes;
        /// The first so many of those are posted whole, and so many slices are not acknowledged.
        std::size_t posted = 0;
        std::uint32_t slices = 0;
        std::uint32_t most_slices = 0;
    };
    struct Transfer {
        KvSent sent;
        std::uint32_t writes = 0;
        bool is_sealed = false;
    };

    void write(Transfer& transfer, HostPair ends, Bytes size);
    void post_slices(Link& link);
    void report_if_done(std::uint32_t request);
    /// The token is the index of a link on which a slice was acknowledged.
    void resume(std::uint32_t token) override;

    const ServingPlan& plan_;
    Transport& transport_;
    WaiterId id_;
    const Replica& replica_;
    const Replica::Worker& worker_;
    Listener& listener_;
    KvLayout layout_;
    std::vector<Link> links_;
    std::map<HostPair, std::uint32_t> link_index_;
    std::map<std::uint32_t, Transfer> transfers_;
};

}  // namespace pcclab
