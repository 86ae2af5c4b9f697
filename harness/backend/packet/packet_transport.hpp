// The packet back end's transport. It does what NCCL's proxy thread does for one server.
//
// A receiver posts a receive by writing a clear-to-send to the sender, on a QP of its own. The sender holds
// each message until it has a clear-to-send, and then writes it on the next of the connection's QPs. Messages
// may end out of order on several QPs, and both sides report them in order. An eager connection has no
// clear-to-sends. A connection that uses another GPU's NIC crosses NVLink first or last, and one inside a
// server uses NVLink alone.
#pragma once

#include <optional>
#include <vector>

#include "backend/packet/control_network.hpp"
#include "backend/packet/first_data.hpp"
#include "backend/packet/server_nvlink.hpp"
#include "backend/packet/skipping.hpp"
#include "scenario/qp_planner.hpp"
#include "server/server.hpp"
#include "support/ring_queue.hpp"
#include "workload/transport.hpp"

namespace pcclab {

class PacketTransport final : public Transport, public fabric::Application, Waiter {
public:
    /// One QP of a connection that this server sends on, or the whole connection if it stays on NVLink.
    struct SendQp {
        Connection connection;
        std::uint8_t qp = 0;
        bool closed = false;
        /// A connection on NVLink has no QP.
        std::optional<fabric::QpSpec> spec;
        fabric::Server::QpHandle handle{};
        Time first_post = never;
        Time last_completion{};
        Bytes posted;
        /// These two count modulo 2^32.
        std::uint32_t messages_posted = 0;
        std::uint32_t messages_completed = 0;
        /// This is counted only on NVLink, because a NIC counts its own.
        Bytes delivered;
    };

    PacketTransport(fabric::Server& server, const QpPlanner& planner, const Scenario& scenario,
                    FirstData& first_data, ControlNetwork& control);
    PacketTransport(PacketTransport&&) = delete;

    Time now() const override { return server_.now(); }
    void wake_at(Time time, Callback callback) override;
    Handle open_send(const Connection& connection, Callback done) override;
    /// The connection must have been opened.
    Handle sender_of(const Connection& connection) const {
        return sender_index_.find(key_of(connection, connection.to)).value();
    }
    /// Gives QPs to a connection whose bytes are skipped from `time` on, so that the result lists them.
    void open_skipped(const Connection& connection, Time time);
    Handle open_receive(const Connection& connection, Callback done) override;
    Bytes largest_message(Handle handle) const override;
    void post_send(Handle handle, Bytes size) override;
    void post_receive(Handle handle, Bytes size) override;
    void close(Handle handle) override;
    bool join(const Collective& collective, HostId host, Callback done) override;
    HostPair slowest_transfer(const Collective& collective) const override;

    void send_control(ControlMessage message) override { control_.post(now(), std::move(message)); }

    /// Call this before the run. The hook must outlive it.
    void set_hook(TrafficHook& hook) { hook_ = &hook; }
    /// Returns the QPs of a connection that this server sends on.
    std::span<const SendQp> qps_of(Handle handle) const {
        const SendQp& first = send_qps_[senders_[handle].first_qp];
        return {&first, first.connection.qps};
    }
    fabric::Server& server() const { return server_; }
    const std::vector<SendQp>& send_qps() const { return send_qps_; }

    void list_state(State& state);

private:
    /// A `relayed` connection crosses NVLink to another GPU's NIC first.
    enum class SendPath : std::uint8_t { unopened, nvlink, direct, relayed };

    struct Sender {
        SendPath path = SendPath::unopened;
        /// The hook has been told that this flow or stream has data.
        bool is_announced = false;
        HostId nic = 0;
        std::uint32_t first_qp = 0;
        Callback done;
        /// The messages that are posted and not yet launched. The first `at_nic` of them have reached the
        /// NIC.
        RingQueue<Bytes> waiting;
        std::uint32_t at_nic = 0;
        /// Clear-to-sends in hand, which may come before the connection is opened here.
        std::int64_t cleared = 0;
        RingQueue<Bytes> on_nvlink;
        std::uint64_t posted = 0;
        std::uint64_t launched = 0;
        std::uint64_t completed = 0;
    };

    /// An eager connection's messages may arrive before it is opened here.
    struct Receiver {
        bool has_arrival_to_report() const {
            return completed < posted && arrived[completed % arrived.size()] > completed / arrived.size();
        }

        Connection connection;
        Callback done;
        std::optional<fabric::Server::QpHandle> signal_qp;
        /// The messages that have arrived on each QP, and how many have been reported, in the order of
        /// sending.
        std::vector<std::uint64_t> arrived;
        std::uint64_t posted = 0;
        std::uint64_t completed = 0;
        /// The GPU whose NIC takes the messages in, if they cross NVLink from there, and then the sizes of
        /// those to come.
        std::optional<HostId> relay;
        RingQueue<Bytes> expected;
    };

    /// A rank's proxy, which takes `nic.message_cost` to post each message.
    struct Proxy {
        Time busy_until{};
        RingQueue<std::pair<fabric::Server::QpHandle, Bytes>> messages;
    };

    /// What the transport itself waits for. A token holds one of these, and an index.
    enum Cause : std::uint8_t {
        /// A message of that sender has crossed NVLink.
        nvlink_crossed,
        /// That GPU's proxy has finished with a message.
        proxy_done,
        causes
    };

    Callback own_callback(Cause cause, std::uint32_t index) const { return {id_, index * causes + cause}; }
    void on_completion(const fabric::Completion& completion) override;
    void on_wake(std::uint64_t token) override;
    void tidy() override;
    void resume(std::uint32_t token) override;

    fabric::QpKey key_of(const Connection& connection, HostId peer) const {
        return {topology_.server_of(peer), planner_.label(connection)};
    }
    std::uint32_t local(HostId host) const { return host % topology_.gpus_per_server; }
    Handle sender_for(fabric::QpKey key);
    Handle receiver_for(fabric::QpKey key);
    void announce(Handle handle);
    void announce_end(Handle handle);
    void post(HostId rank, fabric::Server::QpHandle qp, Bytes size);
    void clear_to_send(fabric::QpKey key);
    void launch(Handle handle);
    void cross_nvlink(Handle handle, HostId to, Bytes size);
    void on_nvlink_crossed(Handle handle);
    void on_sent(Handle handle, std::uint32_t qp);
    void on_received(Handle handle, std::uint32_t qp);
    void report_arrivals(Handle handle, bool is_in_request);

    WaiterId id_;
    fabric::Server& server_;
    const QpPlanner& planner_;
    FirstData& first_data_;
    ControlNetwork& control_;
    const fabric::Topology& topology_;
    Time message_cost_;
    /// Each GPU has a proxy, unless messages cost nothing.
    std::vector<Proxy> proxies_;
    /// Both are keyed by the other end's server and the connection's label.
    fabric::QpMap sender_index_;
    fabric::QpMap receiver_index_;
    PackingTable<Sender> senders_;
    PackingTable<Receiver> receivers_;
    std::vector<SendQp> send_qps_;
    ServerNvlink nvlink_;
    TrafficHook* hook_ = nullptr;
};

}  // namespace pcclab
