// A scenario's jobs, placed on a fabric that is ready to run.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "backend/packet/job_logs.hpp"
#include "backend/packet/packet_transport.hpp"
#include "fabric/fabric.hpp"

namespace pcclab {

class Deployment {
public:
    /// Holds one server's software, and tells the server when its last agent has finished.
    struct Node final : Waiter {
        Node(fabric::Server& server, const QpPlanner& planner, const Scenario& scenario,
             FirstData& first_data, ControlNetwork& control)
            : transport(server, planner, scenario, first_data, control) {}
        void resume(std::uint32_t token) override;
        void list_state(State& state);

        PacketTransport transport;
        Callback agent_finished{transport.add_waiter(*this)};
        /// Each agent comes with its job's index.
        std::vector<std::pair<std::uint32_t, std::unique_ptr<Agent>>> agents;
        std::size_t finished = 0;
    };

    explicit Deployment(const Scenario& scenario, fabric::ThreadOptions threading = {},
                        ProcessLink* link = nullptr);

    const Scenario& scenario() const { return scenario_; }
    const QpPlanner& planner() const { return planner_; }
    fabric::Fabric& fabric() { return fabric_; }
    const fabric::Fabric& fabric() const { return fabric_; }
    const Processes& processes() const { return fabric_.processes(); }
    /// Returns the names of the scenario's objects, for a State.
    const Names& names();

    /// These reach only this process's servers. node() takes a server's number in the whole fabric.
    bool has_node(std::uint32_t server) const { return server - fabric_.first_server() < nodes_.size(); }
    Node& node(std::uint32_t server) { return nodes_[server - fabric_.first_server()]; }
    const Node& node(std::uint32_t server) const { return nodes_[server - fabric_.first_server()]; }
    std::deque<Node>& nodes() { return nodes_; }
    const std::deque<Node>& nodes() const { return nodes_; }
    const std::vector<const fabric::Nic*>& nics() const { return nics_; }
    FirstData& first_data() { return first_data_; }
    ControlNetwork& control_network() { return control_; }
    JobLogs& job_logs() { return logs_; }
    /// These free what the result has no more need of, and are called in this order.
    void release_agents();
    void release_devices();
    void release_nodes() { nodes_.clear(); }

    /// Call this before the run. The skipper must outlive it.
    void set_skipper(Skipper& skipper) { skipper_ = &skipper; }
    bool skips() const { return skipper_ != nullptr; }

    // These read the state of several servers, so call them only between windows.

    /// Returns the payload that has reached the QP's other end in packets. That end must be in this process.
    fabric::ReceivedPayload received_in_packets(const PacketTransport::SendQp& send_qp) const;
    /// Returns that with what was skipped.
    fabric::ReceivedPayload received(const PacketTransport::SendQp& send_qp) const;
    /// Collective. Returns that for each QP of this process, by node.
    std::vector<std::vector<fabric::ReceivedPayload>> received_by_all() const;
    /// Returns the process in which received() can be called.
    std::uint32_t receiver_of(const PacketTransport::SendQp& send_qp) const;
    /// These three are as Skipper's. Without a skipper all is 0, and the list of ports is empty.
    fabric::ReceivedPayload skipped_payload(const PacketTransport::SendQp& send_qp) const;
    SkippedTotals skipped_totals(Time now) const;
    std::vector<SkippedAtPort> skipped_at_ports(Time now, Skipper::Detail detail) const;

private:
    fabric::ReceivedPayload with_skipped(const PacketTransport::SendQp& send_qp,
                                         fabric::ReceivedPayload in_packets) const;

    const Scenario& scenario_;
    QpPlanner planner_;
    std::optional<Names> names_;
    fabric::Fabric fabric_;
    FirstData first_data_{fabric_};
    ControlNetwork control_{*this, fabric_};
    JobLogs logs_{scenario_, fabric_};
    std::deque<Node> nodes_;
    std::vector<const fabric::Nic*> nics_;
    Skipper* skipper_ = nullptr;
};

}  // namespace pcclab
