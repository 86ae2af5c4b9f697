// Records how evenly packets that are sprayed load the equal paths.
#pragma once

#include "backend/common/sampled_series.hpp"
#include "backend/packet/deployment.hpp"

namespace pcclab {

/// It follows the ports between which a flow of the UET transport first chooses: its NIC's planes, or else
/// the uplinks of its leaf. The flow is the first that has such a choice.
class PathRecorder {
public:
    explicit PathRecorder(const Deployment& deployment)
        : deployment_(deployment), looked_at_(deployment.scenario().topology().servers()) {}

    /// `interval` is the index of the interval that ends now.
    void sample(std::size_t interval);
    void halve();
    /// The panel has no lines if no flow had a choice.
    Panel panel(Time start, std::span<const Time> times) const;

    void list_state(State& state) { state(paths_); }
    void list_server(State& state, std::uint32_t server) { state(looked_at_[server]); }

private:
    struct Path {
        fabric::PortId port;
        /// The port had sent this much when it was first followed.
        Bytes before;
        SampledSeries sent{SampledSeries::Kind::total};
    };

    std::vector<fabric::PortId> choices_of(const fabric::QpSpec& spec) const;
    /// Returns nothing if no new QP of this process has a choice.
    std::vector<fabric::PortId> first_choices();
    Bytes sent_by(fabric::PortId port) const;

    const Deployment& deployment_;
    std::vector<Path> paths_;
    /// Each server's QPs have been looked through this far.
    std::vector<std::size_t> looked_at_;
};

}  // namespace pcclab
