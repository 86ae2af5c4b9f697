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

    /// Fills in all of the record but the series and the queue census.
    RunRecord gather(const fabric::Ending& ending) const;

private:
    void gather_jobs(RunRecord& record) const;
    void gather_flows(RunRecord& record) const;
    FlowRecord flow_of(const PacketTransport::SendQp& send_qp, const RunRecord& record) const;
    void gather_ports(RunRecord& record, std::span<const SkippedAtPort> skipped) const;
    void gather_nics(RunRecord& record, std::span<const SkippedAtPort> skipped) const;

    Deployment& deployment_;
    Time from_;
    bool noted_ = false;
    std::vector<PortRecord> ports_before_;
    std::vector<SkippedAtPort> skipped_before_;
    /// This is indexed by node and then by sending QP.
    std::vector<std::vector<Bytes>> delivered_before_;
};

}  // namespace pcclab
