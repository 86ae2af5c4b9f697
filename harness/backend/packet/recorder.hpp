// Records the time series that a report plots.
#pragma once

#include <map>
#include <vector>

#include "backend/common/sampled_series.hpp"
#include "backend/packet/deployment.hpp"
#include "backend/packet/flow_recorder.hpp"
#include "backend/packet/link_recorder.hpp"
#include "backend/packet/path_recorder.hpp"
#include "fabric/observer.hpp"

namespace pcclab {

/// Whenever the recorder runs out of samples it doubles the interval, so its memory does not grow with the
/// run, and it need not know the run's length.
class Recorder final : public fabric::Observer {
public:
    Recorder(Deployment& deployment, DelaySampler& sampler, SeriesWatcher watcher);

    Time next_visit() const override {
        return start_ + interval_ * static_cast<std::int64_t>(times_.size() + 1);
    }
    void visit(Time now) override;
    void list_state(State& state) override;
    void list_server(State& state, std::uint32_t server) override {
        flows_.list_server(state, server);
        paths_.list_server(state, server);
    }
    /// Follows the flows that the scenario plots from now on, in place of those of a checkpoint.
    void choose_flows_again() { flows_.forget_flows(); }

    /// Returns the payload that was delivered between servers, as of the last sample.
    double delivered() const { return delivered_; }
    /// Collective. Takes a last sample if `end` lies past the latest.
    void end_at(Time end);
    /// Gives the series to a record that has its flows.
    void finish(RunRecord& record) const;

private:
    /// These are the indices of `totals_`.
    enum Total : std::uint8_t {
        marks,
        cnps,
        drops,
        trims,
        pauses,
        events,
        events_merged,
        events_dropped,
        busy,
        total_count
    };

    void sample(Time now);
    void sample_ports(Time now, std::span<double> totals);
    void sample_nics(Time now, std::span<double> totals);
    void sample_jobs(std::span<const Bytes> skipped);
    void halve();
    void share_port_series();
    Series so_far() const;
    Panel::Line line(const SampledSeries& track, std::string name, double scale) const {
        return track.line(std::move(name), scale, start_, times_);
    }
    std::span<const fabric::PortId> chosen_ports() const;
    /// Returns the lines of the chosen ports, or else of the busiest.
    std::vector<Panel::Line> port_lines(const std::vector<SampledSeries>& tracks, double scale) const;
    Panel packet_share_panel() const;
    void add_flow_panels(Series& series) const;
    void add_firmware_panels(Series& series) const;

    Deployment& deployment_;
    SeriesWatcher watcher_;
    Time start_;
    Time interval_;
    std::size_t most_samples_;
    std::vector<Time> times_;
    double delivered_ = 0;
    /// These two hold the payload of all jobs that went as packets, and that was skipped.
    SampledSeries in_packets_;
    SampledSeries skipped_;

    std::vector<SampledSeries> jobs_;
    FlowRecorder flows_;
    PathRecorder paths_;
    /// These two are indexed by PortId. Each process samples only its own ports.
    std::vector<SampledSeries> queues_;
    std::vector<SampledSeries> paused_;
    std::vector<SampledSeries> totals_;
    SampledSeries busiest_nic_{SampledSeries::Kind::peak};
    std::vector<Time> busy_before_;
    std::map<std::string, SampledSeries> counters_;
    LinkRecorder links_;
};

}  // namespace pcclab
