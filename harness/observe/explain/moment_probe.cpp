#include "observe/explain/moment_probe.hpp"

#include "observe/explain/pause_trees.hpp"

namespace pcclab {
namespace {

/// A QP is open already if the run starts from a checkpoint.
std::optional<fabric::Requester::QpStatus> status_of(const Deployment& deployment, const AskedQp& asked) {
    const PacketTransport& transport =
        deployment.node(deployment.scenario().topology().server_of(asked.connection.from)).transport;
    for (const PacketTransport::SendQp& qp : transport.send_qps()) {
        if (qp.spec && qp.spec->label == asked.spec.label && qp.connection.to == asked.connection.to)
            return deployment.fabric().nic_at(qp.spec->ends.source).requester().status(qp.handle.index);
    }
    return std::nullopt;
}

}  // namespace

MomentProbe::MomentProbe(Deployment& deployment, std::span<const AskedQp> qps, Time at, Moment& found)
    : deployment_(deployment),
      qps_(qps),
      at_(at),
      next_visit_(at == never ? never
                              : std::max(Time{1}, at - PortSampler::interval_for(deployment.fabric()))),
      found_(found),
      ports_(deployment.fabric()),
      rates_(at) {
    const Scenario& scenario = deployment.scenario();
    if (!qps.empty()) marks_.emplace(deployment, qps, at);
    for (const AskedQp& qp : qps) {
        const Rate line_rate = Rate{scenario.wiring->link(qp.spec.ends.source).rate.bps() * qp.spec.planes};
        const std::optional<fabric::Requester::QpStatus> status = status_of(deployment, qp);
        const Rate rate = status ? status->pacing : scenario.fabric.nic.initial_rate.value_or(line_rate);
        const double units = std::min(1.0, rate.gbps() / line_rate.gbps()) * cores::line_rate_units;
        rates_.watch(
            deployment.fabric().nic_at(qp.spec.ends.source).cluster().instance(),
            flow_tag_of(scenario, qp.spec),
            static_cast<cores::RateUnits>(std::max(1.0, status ? std::round(units) : units)),
            status && status->window ? std::optional<std::uint32_t>{status->window->count()} : std::nullopt);
    }
}

void MomentProbe::visit(Time now) {
    if (now < at_) {
        ports_.begin(now);
        next_visit_ = at_;
        return;
    }
    next_visit_ = never;
    ports_.end(now);
    const fabric::Wiring& wiring = deployment_.fabric().wiring();
    found_.pause_trees = pause_trees(wiring, ports_);
    for (const AskedQp& qp : qps_) {
        Json& path = paths_.emplace_back(Json::array());
        for (const fabric::PortId port :
             deployment_.planner().path(qp.spec, deployment_.fabric().routes()).ports) {
            path.push_back({{"port", wiring.name_of(port)},
                            {"busy", ports_.busy(port)},
                            {"paused", ports_.paused(port)},
                            {"queue_bytes", ports_.queued(port).count()}});
        }
    }
}

/// The record has the asked flows in the order of the time that they lost. The first of those that was under
/// way at the moment is chosen, or else the last to have sent.
std::optional<std::size_t> MomentProbe::choose_qp(const RunRecord& record) const {
    for (const FlowDelays& explained : record.delays.flows) {
        const FlowRecord& flow = record.flows[explained.index];
        const auto asked = std::ranges::find_if(qps_, [&](const AskedQp& qp) { return qp.is(flow); });
        const auto index = static_cast<std::size_t>(asked - qps_.begin());
        if (asked != qps_.end() && marks_->last_sent(index) >= Time{} && (at_ == never || flow.finish >= at_))
            return index;
    }
    std::optional<std::size_t> latest;
    for (std::size_t index = 0; index < qps_.size(); ++index) {
        if (marks_->last_sent(index) > (latest ? marks_->last_sent(*latest) : Time{-1})) latest = index;
    }
    return latest;
}

void MomentProbe::finish(RunRecord& record) {
    found_.qp = choose_qp(record);
    if (!found_.qp) return;
    const Scenario& scenario = deployment_.scenario();
    const fabric::QpSpec& spec = qps_[*found_.qp].spec;
    if (!paths_.empty()) found_.chain["path"] = paths_[*found_.qp];
    marks_->describe(found_.chain, *found_.qp);
    rates_.describe(found_.chain, flow_tag_of(scenario, spec),
                    Rate{scenario.wiring->link(spec.ends.source).rate.bps() * spec.planes},
                    scenario.origin());
}

}  // namespace pcclab
