// The instrument of `pcclab explain`. It looks at one moment of a run, and at what led up to it for some QPs.
#pragma once

#include <nlohmann/json.hpp>

#include "backend/common/instrument.hpp"
#include "backend/packet/delays/port_sampler.hpp"
#include "observe/explain/mark_taps.hpp"
#include "observe/explain/rate_changes.hpp"

namespace pcclab {

/// What the probe found.
struct Moment {
    Json pause_trees = Json::array();
    /// This is the index of the QP that the question most likely means, if any had sent data by then.
    std::optional<std::size_t> qp;
    /// These are its `path`, marks, CNPs and changes of rate.
    Json chain = Json::object();
};

class MomentProbe final : public Instrument {
public:
    /// With `never` for the time, the QPs are followed to the end. `found` is filled in as the run finishes.
    MomentProbe(Deployment& deployment, std::span<const AskedQp> qps, Time at, Moment& found);

    Time next_visit() const override { return next_visit_; }
    void visit(Time now) override;
    void finish(RunRecord& record) override;

private:
    std::optional<std::size_t> choose_qp(const RunRecord& record) const;

    Deployment& deployment_;
    std::span<const AskedQp> qps_;
    Time at_;
    Time next_visit_;
    Moment& found_;
    PortSampler ports_;
    std::optional<MarkTaps> marks_;
    RateChanges rates_;
    /// Each QP has the state of its path at the moment, once that has come.
    std::vector<Json> paths_;
};

}  // namespace pcclab
