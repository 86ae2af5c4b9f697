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
    /// Returns the panels of the firmware's rates, of any windows, and of the goodput.
    std::vector<Panel> panels(Time start, std::span<const Time> times) const;
    /// Adds the delays of the plotted flows to a record that has its flows.
    void finish(RunRecord& record) const;

private:
    struct Followed {
        QpPlace place;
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

    const PacketTransport::SendQp& qp_at(QpPlace place) const {
        return deployment_.nodes()[place.node].transport.send_qps()[place.index];
    }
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
    /// Each node's QPs have been looked through this far.
    std::vector<std::uint32_t> looked_at_;
};

}  // namespace pcclab
