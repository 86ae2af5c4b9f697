#include "backend/hybrid/streams.hpp"

#include "support/disjoint_sets.hpp"
#include "units/count_of.hpp"

namespace pcclab {
namespace {

/// Returns the payload that a work sends on each connection in the slices before `index`.
Bytes sent_before(const ChannelWork& work, std::uint64_t index) {
    const std::int64_t per_chunk = work.slices_per_chunk;
    const std::int64_t sending_steps = std::max(1U, work.steps - 1);
    const auto [loops, place] = std::div(static_cast<std::int64_t>(index), work.steps * per_chunk);
    const Bytes passed = std::min(work.share, work.chunk * loops);
    return passed * sending_steps +
           std::min(work.chunk, work.share - passed) * std::min(place, sending_steps * per_chunk) / per_chunk;
}

/// Returns the first place from `index` on that a work's closing slices can follow. In a ring, that is where
/// one chunk more has been sent than received.
std::uint64_t next_closing_place(const ChannelWork& work, std::uint64_t index) {
    if (work.steps == 1) return index;
    const std::uint64_t loop = std::uint64_t{work.steps} * work.slices_per_chunk;
    const std::uint64_t place = index % loop;
    if (place < work.slices_per_chunk) return index - place + work.slices_per_chunk;
    return place > loop - work.slices_per_chunk ? index - place + loop + work.slices_per_chunk : index;
}

/// Returns the first slice that none of the works has touched, and one more, so that each has one left to end
/// on.
std::uint64_t first_untouched(std::span<WorkProgress* const> works) {
    std::uint64_t first = 0;
    for (const WorkProgress* work : works) first = std::max({first, work->next, work->next_posted});
    return first + 1;
}

bool have_like_slices(const WorkProgress& a, const WorkProgress& b) {
    const auto shape = [](const WorkProgress& one) {
        return std::tie(one.work.share, one.work.chunk, one.work.steps, one.work.slices_per_chunk,
                        one.slices);
    };
    return shape(a) == shape(b);
}

using PlacedWork = std::pair<WorkProgress*, const PacketTransport*>;

/// Returns nothing if the two ends of a connection have unlike slices, or if one of them is not among the
/// works.
std::optional<DisjointSets> join_by_connections(std::span<const PlacedWork> works) {
    DisjointSets joined{works.size()};
    std::map<std::array<std::uint32_t, 3>, std::uint32_t> one_end;
    for (std::uint32_t index = 0; index < works.size(); ++index) {
        for (const std::vector<Connection>* ends :
             {&works[index].first->work.in, &works[index].first->work.out}) {
            for (const Connection& connection : *ends) {
                const auto [entry, added] =
                    one_end.try_emplace({connection.from, connection.to, connection.id}, index);
                if (added) continue;
                if (!have_like_slices(*works[index].first, *works[entry->second].first)) return std::nullopt;
                joined.unite(index, entry->second);
                one_end.erase(entry);
            }
        }
    }
    if (!one_end.empty()) return std::nullopt;
    return joined;
}

}  // namespace

std::optional<Streams> Streams::of(const ActivityRun& run, Deployment& deployment,
                                   const std::deque<HybridServer>& servers) {
    // A receiver would go on granting credit to a sender that is suspended.
    if (deployment.scenario().fabric.nic.uet.credits) return std::nullopt;
    Streams streams{deployment, run.activity.collective};
    if (run.activity.collective == nullptr) {
        const PacketTransport& transport = deployment.nodes()[run.ranks[0]->server].transport;
        // A flow that crosses NVLink first is posted in small messages, of which none is worth shortening.
        if (transport.largest_message(run.ranks[0]->slot) != Flow::endless) return std::nullopt;
        streams.streams_.push_back({{}, {{&transport, run.ranks[0]->slot}}});
    } else if (!streams.gather(run, servers)) {
        return std::nullopt;
    }
    return streams;
}

bool Streams::gather(const ActivityRun& run, const std::deque<HybridServer>& servers) {
    std::vector<PlacedWork> works;
    for (const std::optional<RankTicket>& ticket : run.ranks) {
        CollectiveRun* const rank = servers[ticket->server].messages_of(*ticket);
        if (rank == nullptr) continue;
        ranks_.push_back(rank);
        for (WorkProgress* work : rank->works()) {
            if (!work->finished()) works.emplace_back(work, &deployment_->nodes()[ticket->server].transport);
        }
    }
    batches_begun_ = batches_begun();

    std::optional<DisjointSets> joined = join_by_connections(works);
    if (!joined) return false;

    std::vector<std::size_t> stream_of(works.size());
    for (std::uint32_t index = 0; index < works.size(); ++index) {
        if (joined->find(index) == index) {
            stream_of[index] = streams_.size();
            streams_.emplace_back();
        }
        Stream& stream = streams_[stream_of[joined->find(index)]];
        const auto [work, transport] = works[index];
        stream.works.push_back(work);
        for (const WorkProgress::End& end : work->out) {
            Bytes posted;
            for (const PacketTransport::SendQp& qp : transport->qps_of(end.handle)) posted += qp.posted;
            if (transport->qps_of(end.handle)[0].spec)
                stream.edges.push_back({transport, end.handle, posted - end.bytes_posted});
        }
    }
    return !streams_.empty() &&
           std::ranges::none_of(streams_, [](const Stream& one) { return one.edges.empty(); });
}

std::uint64_t Streams::batches_begun() const {
    std::uint64_t total = 0;
    for (const CollectiveRun* rank : ranks_) total += rank->batches_begun();
    return total;
}

fabric::Requester& Streams::requester_of(const PacketTransport::SendQp& qp) const {
    return deployment_->fabric().nic_at(qp.spec->ends.source).requester();
}

Bytes Streams::delivered(const Edge& edge) const {
    Bytes total;
    for (const PacketTransport::SendQp& qp : edge.transport->qps_of(edge.handle))
        total += deployment_->received_in_packets(qp).payload;
    return total - edge.before;
}

Streams::Progress Streams::progress() const {
    Progress progress;
    for (const Stream& stream : streams_) {
        const WorkProgress& work = *stream.works[0];
        const auto bytes_before = [&](std::uint64_t index) {
            return count_of(collective_->on_wire(sent_before(work.work, index)));
        };
        const std::uint64_t end = work.slices - work.closing_slices();
        double& of_stream = progress.of_streams.emplace_back(1);
        for (const Edge& edge : stream.edges) {
            const double left = std::max(0.0, bytes_before(end) - count_of(delivered(edge)));
            progress.bytes_left += left;
            of_stream = std::min(of_stream, 1 - left / bytes_before(end + work.left_out));
            if (of_stream < progress.of_slowest) {
                const Connection& connection = edge.transport->qps_of(edge.handle)[0].connection;
                progress.of_slowest = of_stream;
                progress.slowest = {connection.from, connection.to};
            }
        }
    }
    return progress;
}

double Streams::leave_out_rest() {
    double bytes = 0;
    for (std::size_t stream = 0; stream < size(); ++stream)
        bytes += count_of(leave_out_slices(streams_[stream], INFINITY)) * connections(stream);
    return bytes;
}

std::vector<Streams::Reading> Streams::read() const {
    const bool is_paced = deployment_->scenario().fabric.nic.pacing;
    constexpr double unpaced = std::numeric_limits<float>::max();
    std::vector<Reading> readings;
    for (const Stream& stream : streams_) {
        const auto edges = static_cast<double>(stream.edges.size());
        Reading reading{INFINITY, 0, 0, unpaced, 0};
        double qps = 0;
        double total = 0;
        for (const Edge& edge : stream.edges) {
            double rates = 0;
            double line_rates = 0;
            for (const PacketTransport::SendQp& qp : edge.transport->qps_of(edge.handle)) {
                const fabric::Requester::QpStatus status = requester_of(qp).status(qp.handle.index);
                rates += count_of(status.rate);
                // The rate of a window is only an estimate, and no limit.
                if (!status.window)
                    line_rates += count_of(deployment_->fabric().wiring().link(qp.spec->ends.source).rate);
                ++qps;
            }
            const double position = count_of(delivered(edge));
            reading.position = std::min(reading.position, position);
            total += position;
            reading.pacing += rates;
            const double allowed = is_paced && rates < line_rates ? rates / 8 : unpaced;
            reading.allowed = std::min(reading.allowed, allowed);
            reading.mean_allowed += allowed / edges;
        }
        reading.lead = total / edges - reading.position;
        reading.pacing /= qps;
        readings.push_back(reading);
    }
    return readings;
}

double Streams::cycle(std::size_t index, double tolerance) const {
    if (streams_[index].works.empty()) return 0;
    const ChannelWork& work = streams_[index].works[0]->work;
    if (work.steps == 1 || 2 * tolerance * work.steps > 1) return 0;
    return count_of(collective_->on_wire(work.chunk)) * (work.steps - 1);
}

double Streams::spare(std::size_t index) const {
    const Stream& stream = streams_[index];
    if (stream.works.empty()) {
        const PacketTransport::SendQp& qp = stream.edges[0].transport->qps_of(stream.edges[0].handle)[0];
        return count_of(deployment_->scenario().fabric.nic.mtu *
                        requester_of(qp).unsent_packets(qp.handle.index));
    }
    // The works go on a little after their QPs are suspended, with what has already arrived.
    const WorkProgress& work = *stream.works[0];
    const std::uint64_t first = next_closing_place(work.work, first_untouched(stream.works) + 1);
    const std::uint64_t end = work.slices - work.closing_slices();
    return first >= end
               ? 0
               : count_of(collective_->on_wire(sent_before(work.work, end) - sent_before(work.work, first)));
}

void Streams::suspend() {
    for (const Stream& stream : streams_) {
        for (const Edge& edge : stream.edges) {
            for (const PacketTransport::SendQp& qp : edge.transport->qps_of(edge.handle))
                requester_of(qp).suspend(qp.handle.index);
        }
    }
}

void Streams::resume(Time now) {
    for (const Stream& stream : streams_) {
        for (const Edge& edge : stream.edges) {
            for (const PacketTransport::SendQp& qp : edge.transport->qps_of(edge.handle))
                requester_of(qp).resume(now, qp.handle.index);
        }
    }
}

Bytes Streams::leave_out_slices(const Stream& stream, double bytes) {
    const WorkProgress& first = *stream.works[0];
    const std::uint64_t end = first.slices - first.closing_slices();
    const auto bytes_from = [&](std::uint64_t index) {
        return collective_->on_wire(sent_before(first.work, end) - sent_before(first.work, index));
    };
    const auto place_from = [&](std::uint64_t index) {
        return std::min(end, next_closing_place(first.work, index));
    };
    const double half_slice = count_of(first.work.chunk) / first.work.slices_per_chunk / 2;
    std::uint64_t low = std::min(first_untouched(stream.works), end);
    for (std::uint64_t high = end; low < high;) {
        const std::uint64_t middle = std::midpoint(low, high);
        if (count_of(bytes_from(place_from(middle))) > bytes + half_slice) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const std::uint64_t from = place_from(low);
    const Bytes left_out = bytes_from(from);
    for (WorkProgress* work : stream.works) work->leave_out(end - from);
    return left_out;
}

double Streams::leave_out(std::size_t index, double bytes, SkipLedger& ledger, Time now) {
    const Stream& stream = streams_[index];
    if (bytes <= 0) return 0;
    Bytes left_out;
    if (stream.works.empty()) {
        const Bytes mtu = deployment_->scenario().fabric.nic.mtu;
        const PacketTransport::SendQp& qp = stream.edges[0].transport->qps_of(stream.edges[0].handle)[0];
        const std::int64_t packets = std::min<std::int64_t>(std::llround(bytes / count_of(mtu)),
                                                            requester_of(qp).unsent_packets(qp.handle.index));
        requester_of(qp).leave_out(qp.handle.index, packets);
        left_out = mtu * packets;
    } else {
        left_out = leave_out_slices(stream, bytes);
    }
    if (left_out == Bytes{}) return 0;
    for (const Edge& edge : stream.edges)
        ledger.add_payload(edge.transport->qps_of(edge.handle)[0].connection, left_out, now);
    return count_of(left_out);
}

}  // namespace pcclab
