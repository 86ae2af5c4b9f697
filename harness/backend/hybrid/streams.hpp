// The streams of a run on packets, of which a steady span leaves a part out.
//
// A stream is data that moves at one speed: a flow, or the works of a collective that a chain of connections
// joins, such as one channel of a ring. Its position is the payload that the slowest of its connections
// across the network has delivered. The others run ahead of that one only until their slots are full.
#pragma once

#include <deque>
#include <optional>

#include "backend/hybrid/hybrid_server.hpp"

namespace pcclab {

class Streams {
public:
    struct Reading {
        double position;
        /// The stream's connections are this far ahead of its position, on average.
        double lead;
        /// The firmware allows the stream's QPs this mean rate, in bits a second.
        double pacing;
        /// It allows the connection that it holds back most this many bytes a second. The figure is
        /// huge if no QP is paced below the rate of its port.
        double allowed;
        /// This is the mean of that over its connections, of which an unpaced one counts as huge too.
        double mean_allowed;
    };

    struct Progress {
        /// Each stream has done this share of its work. The slowest is held back between these two hosts.
        std::vector<double> of_streams;
        double of_slowest = 1;
        HostPair slowest;
        /// All connections together have this much still to deliver.
        double bytes_left = 0;
    };

    Streams() = default;
    /// Returns nothing if some of the run is not in a stream that can be shortened.
    static std::optional<Streams> of(const ActivityRun& run, Deployment& deployment,
                                     const std::deque<HybridServer>& servers);

    std::size_t size() const { return streams_.size(); }
    /// Returns whether a rank has gone on to other works. Nothing else may be called then, unless suspended.
    bool is_stale() const { return batches_begun() != batches_begun_; }
    std::vector<Reading> read() const;
    /// Returns how many of the stream's connections cross the network.
    double connections(std::size_t stream) const {
        return static_cast<double>(streams_[stream].edges.size());
    }
    /// A ring's links fall idle for up to a step in each loop. Returns the bytes of a loop, or 0 if that is
    /// less than `tolerance` of it.
    double cycle(std::size_t index, double tolerance) const;
    /// Returns how far the stream's position can be taken on by leaving bytes out.
    double spare(std::size_t index) const;

    /// These two are for a collective. The second leaves out all that can be, and returns its bytes on all
    /// connections.
    Progress progress() const;
    double leave_out_rest();

    void suspend();
    void resume(Time now);
    /// Leaves out the whole slices or packets that come nearest to `bytes` on each connection, and returns
    /// their bytes.
    double leave_out(std::size_t index, double bytes, SkipLedger& ledger, Time now);

    void list_state(State& state) { state(deployment_, collective_, streams_, ranks_, batches_begun_); }

private:
    /// A connection across the network, which had delivered `before` when the run began to use it.
    struct Edge {
        const PacketTransport* transport;
        Transport::Handle handle;
        Bytes before;
    };

    struct Stream {
        void list_state(State& state) {
            works.resize(state.length(works.size()));
            for (WorkProgress*& work : works) state.unless_stale(work);
            state(edges);
        }

        /// A flow has no works.
        std::vector<WorkProgress*> works;
        std::vector<Edge> edges;
    };

    Streams(Deployment& deployment, const Collective* collective)
        : deployment_(&deployment), collective_(collective) {}
    bool gather(const ActivityRun& run, const std::deque<HybridServer>& servers);
    std::uint64_t batches_begun() const;
    fabric::Requester& requester_of(const PacketTransport::SendQp& qp) const;
    Bytes delivered(const Edge& edge) const;
    Bytes leave_out_slices(const Stream& stream, double bytes);

    Deployment* deployment_ = nullptr;
    const Collective* collective_ = nullptr;
    std::vector<Stream> streams_;
    std::vector<const CollectiveRun*> ranks_;
    std::uint64_t batches_begun_ = 0;
};

}  // namespace pcclab
