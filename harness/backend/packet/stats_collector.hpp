// Turns the devices' statistics into a run's record.
#pragma once

#include "backend/packet/deployment.hpp"
#include "fabric/observer.hpp"
#include "results/run_record.hpp"

namespace pcclab {

/// Notes where the counters stand at measure_from, and at the end gathers every device's figures into a
/// record.
class StatsCollector final : public fabric::Observer {
public:
    explicit StatsCollector(Deployment& deployment);

    Time next_visit() const override { return noted_ ? never : from_; }
    void visit(Time now) override;
    void list_state(State& state) override {
        state(noted_, skipped_before_);
        state.each(ports_before_);
    }
    void list_server(State& state, std::uint32_t server) override { state(delivered_before_[server]); }

    /// Collective. Fills in all of the record but the flows, the series, the delays and the queue census.
    RunRecord gather(const fabric::Ending& ending) const;
    /// Collective. Gives the first process's record its flows. It may free the deployment's devices and nodes
    /// as it goes.
    void gather_flows(RunRecord& record, bool may_free) const;

private:
    void gather_jobs(RunRecord& record) const;
    /// Returns the rows of a server's QPs, each with whether it is of a one-sided flow.
    std::vector<std::pair<FlowRecord, bool>> flows_of(std::uint32_t server,
                                                      std::span<const fabric::ReceivedPayload> received,
                                                      const RunRecord& record) const;
    FlowRecord flow_of(const PacketTransport::SendQp& send_qp, fabric::ReceivedPayload received,
                       const RunRecord& record) const;
    void gather_ports(RunRecord& record, std::span<const SkippedAtPort> skipped) const;
    void gather_nics(RunRecord& record, std::span<const SkippedAtPort> skipped) const;

    Deployment& deployment_;
    Time from_;
    bool noted_ = false;
    std::vector<PortRecord> ports_before_;
    std::vector<SkippedAtPort> skipped_before_;
    /// This is indexed by server and then by sending QP.
    std::vector<std::vector<Bytes>> delivered_before_;
};

}  // namespace pcclab
