#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "backend/packet/packet_transport.hpp"
#include "fabric/fabric.hpp"

namespace pcclab {

/// A scenario's jobs, placed on a fabric that is ready to run.
class Deployment {
public:
    /// One server's software. It tells the server when its last agent has finished.
    struct Node final : Waiter {
        Node(fabric::Server& server, const QpPlanner& planner, const Scenario& scenario)
            : transport(server, planner, scenario) {}
        void resume(std::uint32_t token) override;

        PacketTransport transport;
        /// Each with its job's index.
        std::vector<std::pair<std::uint32_t, std::unique_ptr<Agent>>> agents;
        std::size_t finished = 0;
    };

    explicit Deployment(const Scenario& scenario, fabric::ThreadOptions threading = {});

    const Scenario& scenario() const { return scenario_; }
    const QpPlanner& planner() const { return planner_; }
    fabric::Fabric& fabric() { return fabric_; }
    const fabric::Fabric& fabric() const { return fabric_; }
    const std::deque<Node>& nodes() const { return nodes_; }
    const std::vector<const fabric::Nic*>& nics() const { return nics_; }

    /// Payload that has reached the other end in order. Reads that end's state, so it is for between windows.
    fabric::Received received(const PacketTransport::SendQp& strand) const;

private:
    const Scenario& scenario_;
    QpPlanner planner_;
    fabric::Fabric fabric_;
    std::deque<Node> nodes_;
    std::vector<const fabric::Nic*> nics_;
};

}  // namespace pcclab
