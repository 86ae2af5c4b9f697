// Gathers the figures for HPCC's queue-length file.
#pragma once

#include "fabric/fabric.hpp"
#include "fabric/observer.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Samples every switch port's queue each microsecond. As in HPCC, the counts are cumulative, and are written
/// at each 100 ms of HPCC's clock. They are written once more at the end.
class HpccQueueSampler final : public fabric::Observer {
public:
    HpccQueueSampler(const fabric::Fabric& fabric, const HpccOutputs& outputs);

    Time next_visit() const override { return next_; }
    void visit(Time now) override;
    void list_state(State& state) override;
    /// Collective.
    std::vector<QueueLengthHistogram> finish();

private:
    /// Each process counts only its own ports.
    const QueueLengthHistogram& whole_census();

    const fabric::Fabric& fabric_;
    const HpccOutputs& outputs_;
    Time next_;
    QueueLengthHistogram census_;
    std::vector<QueueLengthHistogram> written_;
};

}  // namespace pcclab
