#pragma once

#include <map>
#include <optional>
#include <vector>

#include "scenario/qp_planner.hpp"
#include "server/server.hpp"
#include "support/ring_queue.hpp"
#include "workload/transport.hpp"

namespace pcclab {

class LocalStep;

/// Carries the connections of one simulated server, over its QPs and its NVLink.
class PacketTransport final : public Transport, public fabric::Application, Waiter {
public:
    /// One QP of a connection that this server sends on, or the whole connection if it stays on NVLink.
    struct SendQp {
        Connection connection;
        std::uint32_t qp = 0;
        /// Nothing on NVLink.
        std::optional<fabric::QpSpec> spec;
        fabric::Server::QpHandle handle{};
        Time first_post = never;
        Time last_completion{};
        Bytes posted;
        std::uint64_t messages_posted = 0;
        std::uint64_t messages_completed = 0;
        /// Counted only on NVLink; a NIC counts its own.
        Bytes delivered;
        bool closed = false;
    };

    PacketTransport(fabric::Server& server, const QpPlanner& planner, const Scenario& scenario);
    PacketTransport(PacketTransport&&) = delete;
    ~PacketTransport();

    Time now() const override { return server_.now(); }
    void wake_at(Time time, Callback callback) override;
    Handle open_send(const Connection& connection, Callback done) override;
    Handle open_receive(const Connection& connection, Callback done) override;
    Bytes largest_message(Handle handle) const override;
    void post_send(Handle handle, Bytes size) override;
    void post_receive(Handle handle, Bytes size) override;
    void close(Handle handle) override;
    bool join(const Collective& collective, HostId host, Callback done) override;
    HostPair slowest_transfer(const Collective& collective) const override;

    fabric::Server& server() const { return server_; }
    const std::vector<SendQp>& strands() const { return strands_; }

private:
    /// `relayed` crosses NVLink to another GPU's NIC first.
    enum class Way : std::uint8_t { unopened, nvlink, direct, relayed };

    struct Sender {
        Way way = Way::unopened;
        HostId nic = 0;
        std::uint32_t first_strand = 0;
        Callback done;
        /// Posted and not yet launched. The first `at_nic` of them have reached the NIC.
        RingQueue<Bytes> waiting;
        std::uint32_t at_nic = 0;
        /// Clear-to-sends in hand, which may come before the connection is opened here.
        std::int64_t cleared = 0;
        RingQueue<Bytes> on_nvlink;
        std::uint64_t posted = 0;
        std::uint64_t launched = 0;
        std::uint64_t completed = 0;
    };

    struct Receiver {
        Connection connection;
        Callback done;
        std::optional<fabric::Server::QpHandle> signal_qp;
        /// Messages by QP, and those reported, which go in the order of sending.
        std::vector<std::uint64_t> arrived;
        std::uint64_t completed = 0;
        /// The GPU whose NIC takes the messages in, if they cross NVLink from there, and then the sizes of
        /// those to come.
        std::optional<HostId> relay;
        RingQueue<Bytes> expected;
    };

    /// A rank's software, which takes `nic.message_cost` over each message.
    struct Poster final : Waiter {
        explicit Poster(fabric::Server& own) : server(own) {}
        void resume(std::uint32_t token) override;

        fabric::Server& server;
        Time busy_until{};
        RingQueue<std::pair<fabric::Server::QpHandle, Bytes>> messages;
    };

    void on_completion(const fabric::Completion& completion) override;
    void on_wake(std::uint64_t token) override;
    /// A message of sender `token` has crossed NVLink.
    void resume(std::uint32_t token) override;

    fabric::QpKey key_of(const Connection& connection, HostId peer) const {
        return {topology_.server_of(peer), planner_.label(connection)};
    }
    std::uint32_t local(HostId host) const { return host % topology_.gpus_per_server; }
    Handle sender_for(fabric::QpKey key);
    void post(HostId rank, fabric::Server::QpHandle qp, Bytes size);
    void clear_to_send(fabric::QpKey key);
    void launch(Handle handle);
    void cross_nvlink(Handle handle, HostId to, Bytes size);
    void on_sent(Handle handle, std::uint32_t qp);
    void on_received(Handle handle, std::uint32_t qp);

    fabric::Server& server_;
    const QpPlanner& planner_;
    const fabric::Topology& topology_;
    Time message_cost_;
    /// By GPU, if messages have a cost.
    std::vector<Poster> posters_;
    /// Both by the other end's server and the connection's label.
    fabric::QpMap sender_index_;
    fabric::QpMap receiver_index_;
    std::vector<Sender> senders_;
    std::vector<Receiver> receivers_;
    std::vector<SendQp> strands_;
    std::vector<Callback> wakes_;
    std::vector<std::size_t> free_wakes_;
    std::map<const Collective*, std::unique_ptr<LocalStep>> local_steps_;
};

}  // namespace pcclab
