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

    /// All but the series and the queue census.
    RunRecord gather(const fabric::Ending& ending) const;

private:
    void gather_jobs(RunRecord& record) const;
    void gather_flows(RunRecord& record) const;
    FlowRecord flow_of(const PacketTransport::SendQp& strand, const RunRecord& record) const;
    void gather_ports(RunRecord& record) const;
    void gather_nics(RunRecord& record) const;

    Deployment& deployment_;
    Time from_;
    bool noted_ = false;
    std::vector<PortRecord> ports_before_;
    /// By node and strand.
    std::vector<std::vector<Bytes>> delivered_before_;
};

}  // namespace pcclab
