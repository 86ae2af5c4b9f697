// A collective on the flow back end. It waits for all its ranks, sends its phases as fluid flows one after
// another, and then lets the ranks go.
#pragma once

#include "backend/flow/fluid_network.hpp"

namespace pcclab {

class FluidCollective {
public:
    /// What a collective waits for. A phase is cleared to send, sent and acknowledged, and after the last
    /// phase the collective has finished.
    enum Event : std::uint8_t { cleared, sent, acknowledged, finished, events };

    /// The collective's callbacks are `first_callback` with an Event added to the token. Their waiter passes
    /// the event on to on_event().
    FluidCollective(const Scenario& scenario, FluidNetwork& network, const Collective& collective,
                    Callback first_callback);

    void join(HostId host, Callback done);
    void on_event(Event event, const Transport& transport);
    HostPair slowest_transfer() const { return slowest_; }

private:
    struct Member {
        HostId host;
        Callback done;
    };

    Callback callback(Event event) const { return {first_callback_.waiter, first_callback_.token + event}; }
    void begin_phase();
    void send_phase();
    void end_phase();

    FluidNetwork& network_;
    const Collective& collective_;
    Callback first_callback_;
    HostId root_;
    Time message_cost_;
    std::vector<FluidNetwork::FlowId> phases_;
    /// A collective that a table of bus bandwidths times has no phases, and takes this long.
    Time fixed_time_{};
    std::vector<Member> joined_;
    std::vector<Member> leaving_;
    std::size_t next_ = 0;
    Time receiver_ready_{};
    Time started_{};
    Time longest_{};
    HostPair slowest_;
};

}  // namespace pcclab
