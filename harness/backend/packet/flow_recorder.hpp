// Records the rates of some flows, and in the end chooses those that mattered for the plots.
//
// Nobody knows beforehand which flows will be slow. So the first of each job are followed from their start,
// and a flow that becomes its job's slowest is followed from then on, in place of one that has lost less
// time.
#pragma once

#include "backend/common/sampled_series.hpp"
#include "backend/packet/delays/delay_sampler.hpp"

namespace pcclab {

class FlowRecorder {
public:
    FlowRecorder(const Deployment& deployment, DelaySampler& sampler);

    /// `interval` is the index of the interval that ends now.
    void sample(std::size_t interval);
    void halve();
    /// Collective. Brings what is known of the followed flows up to date.
    void read_followed();
    void forget_flows();
    /// Returns the panels of the firmware's rates, of any windows, and of the goodput.
    std::vector<Panel> panels(Time start, std::span<const Time> times) const;
    /// Adds the delays of the plotted flows to a record that has its flows.
    void finish(RunRecord& record) const;

    void list_state(State& state) { state.each(jobs_); }
    void list_server(State& state, std::uint32_t server) { state(looked_at_[server]); }

private:
    /// What the process of a QP tells the others.
    struct QpReading {
        PacketTransport::SendQp qp;
        fabric::Requester::QpStatus status;
        double lost_s = 0;
    };
    struct Followed {
        QpPlace place;
        QpReading latest;
        SampledSeries rate{SampledSeries::Kind::level};
        SampledSeries window{SampledSeries::Kind::level};
        SampledSeries goodput{SampledSeries::Kind::total};
        /// This much had been delivered when the flow was first followed, at the end of this interval.
        Bytes before;
        std::size_t first_interval = 0;
    };
    struct OfJob {
        std::vector<Followed> first;
        std::vector<Followed> slowest;
    };

    /// These two are collective.
    std::vector<QpReading> read(std::span<const QpPlace> places) const;
    std::vector<Bytes> delivered_by(std::span<Followed* const> flows) const;
    std::vector<Followed*> followed();
    /// Returns the new QPs of this process that may be followed, each with its job.
    std::vector<std::pair<QpPlace, std::uint32_t>> new_candidates();
    bool is_chosen(const PacketTransport::SendQp& qp) const;
    void follow_first_flows();
    void follow_slowest_flows(std::size_t interval);
    std::vector<const Followed*> plotted() const;

    const Deployment& deployment_;
    DelaySampler& sampler_;
    std::vector<OfJob> jobs_;
    /// Each job has this many first flows at most, and as many slow ones.
    std::size_t most_of_a_job_;
    bool has_windows_;
    /// Each server's QPs have been looked through this far.
    std::vector<std::uint32_t> looked_at_;
};

}  // namespace pcclab
