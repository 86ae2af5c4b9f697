#include "workload/collective/phases.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <tuple>

#include "workload/exchange/exchange_legs.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

std::int64_t messages_of(const ChannelWork& work) {
    return work.loops() * work.slices_per_chunk * std::max(1U, work.steps - 1);
}

/// Returns how long a work keeps its threads busy. The time is capped, since a job that long is refused.
Time busy_time(const ChannelWork& work, const WorkTimes& times) {
    if (times.are_zero()) return {};
    const double seconds = work.share.bits() * work.steps / static_cast<double>(times.copy.bps()) +
                           to_seconds(times.send.step) * static_cast<double>(messages_of(work));
    return from_seconds(std::min(seconds, to_seconds(latest_time)));
}

std::uint32_t across_network(const Collective& collective, const std::vector<Connection>& connections) {
    return static_cast<std::uint32_t>(std::ranges::count_if(
        connections, [&](const Connection& one) { return !collective.group->stays_in_server(one); }));
}

/// The way of a first slice from a work that only sends, as far as some later work.
struct SlicePath {
    bool operator<(const SlicePath& other) const {
        return std::tie(hops.network, software, hops.nvlink) <
               std::tie(other.hops.network, other.software, other.hops.nvlink);
    }

    HopCount hops;
    Time software{};
    /// The slices of this channel that share a NIC with this one, summed over its hops across the network.
    std::uint32_t fan = 0;
    /// The parts of `software` that the path's first and latest works took.
    Time first{};
    Time last{};
};

/// Returns the longest path through one channel's works of all ranks, each of which has one step.
SlicePath longest_path(const Collective& collective, std::span<const ChannelWork> works) {
    std::map<std::tuple<HostId, HostId, std::uint32_t>, std::size_t> receiver_of;
    std::vector<std::size_t> awaited;
    std::vector<std::size_t> ready;
    for (const ChannelWork& work : works) {
        for (const Connection& in : work.in) receiver_of[{in.from, in.to, in.id}] = awaited.size();
        if (work.in.empty()) ready.push_back(awaited.size());
        awaited.push_back(work.in.size());
    }
    // Measured broadcasts in one server show no wait for whole slices under any protocol.
    const bool is_local_chain = collective.group->servers().size() == 1 && is_chain(collective.operation);
    std::vector<SlicePath> paths(works.size());
    SlicePath longest;
    while (!ready.empty()) {
        const ChannelWork& work = works[ready.back()];
        SlicePath path = paths[ready.back()];
        ready.pop_back();
        const WorkTimes times = collective.times_of(work);
        path.last = times.send.step + times.send.latency;
        if (work.in.empty() || !(times.cuts_through || is_local_chain))
            path.last += times.to_copy(work.slice(0).size);
        if (work.in.empty()) path.first = path.last;
        path.software += path.last;
        longest = std::max(longest, path);
        for (const Connection& out : work.out) {
            SlicePath onward = path;
            const std::size_t receiver = receiver_of.at({out.from, out.to, out.id});
            if (collective.group->stays_in_server(out)) {
                ++onward.hops.nvlink;
            } else {
                ++onward.hops.network;
                onward.fan += std::max(across_network(collective, work.out),
                                       across_network(collective, works[receiver].in));
            }
            paths[receiver] = std::max(paths[receiver], onward);
            if (--awaited[receiver] == 0) ready.push_back(receiver);
        }
    }
    return longest;
}

/// Gathers one phase from the works of all ranks in some of a collective's batches.
class PhaseBuilder {
public:
    PhaseBuilder(const Collective& collective, std::uint32_t first_batch, std::uint32_t batches)
        : collective_(collective),
          first_batch_(first_batch),
          is_local_(collective.group->servers().size() == 1) {
        phase_.batches = batches;
    }

    CollectivePhase build() && {
        for (const HostId host : collective_.group->hosts()) {
            for (std::uint32_t channel = 0; channel < collective_.channels(); ++channel)
                add_channel(host, channel);
        }
        if (!sender_) return {};
        const ChannelWork& work = *sender_;
        phase_.fills = work.steps == 1;
        phase_.slice_share = work.slice(0).size.bits() / work.sent().bits();
        phase_.loops = work.loops();
        phase_.slices_per_chunk = work.slices_per_chunk;
        phase_.messages = messages_of(work);
        phase_.slots = work.slots;
        if (phase_.fills) {
            time_pipeline(work);
        } else {
            time_ring(work);
        }
        return std::move(phase_);
    }

private:
    bool crosses_network(const ChannelWork& work) const { return across_network(collective_, work.out) != 0; }

    void add_channel(HostId host, std::uint32_t channel) {
        Time busy{};
        for (std::uint32_t batch = first_batch_; batch < first_batch_ + phase_.batches; ++batch) {
            Time longest{};
            for (ChannelWork& work : collective_.batch(host, channel, batch)) {
                longest = std::max(longest, busy_time(work, collective_.times_of(work)));
                add_transfers(work);
                // Channels differ only in where they enter a server, and of the first two, one does not enter
                // at the root.
                if (work.steps == 1 && !is_direct(collective_.operation) &&
                    (channel < 2 || collective_.method.packing))
                    pipelines_[channel].push_back(std::move(work));
            }
            busy = std::min(busy + longest, Time{latest_time});
        }
        busiest_ = std::max(busiest_, busy);
    }

    void add_transfers(const ChannelWork& work) {
        if (work.out.empty()) return;
        for (const Connection& out : work.out)
            phase_.transfers.push_back({out, collective_.on_wire(work.sent(), out)});
        const auto weight = [&](const ChannelWork& one) {
            return std::tuple{crosses_network(one), messages_of(one), one.share, one.sharers};
        };
        if (!sender_ || weight(work) > weight(*sender_)) sender_ = work;
    }

    void time_pipeline(const ChannelWork& work) {
        const WorkTimes times = collective_.times_of(work);
        const Time copy = times.to_copy(work.slice(0).size);
        SlicePath path;
        if (is_direct(collective_.operation)) {
            const Time send = copy + times.send.step + times.send.latency;
            path = {crosses_network(work) ? HopCount{1, 0} : HopCount{0, 1}, send + copy, 1, send, copy};
        }
        for (const auto& [channel, works] : pipelines_)
            path = std::max(path, longest_path(collective_, works));
        phase_.depth = path.hops;
        if (const Algorithm algorithm = collective_.method.algorithm;
            path.hops.network != 0 && (algorithm == Algorithm::tree || algorithm == Algorithm::nvls_tree)) {
            // The busiest NIC has up to three neighbours in one tree, and one more in the other.
            const std::size_t neighbours = std::min<std::size_t>(collective_.group->servers().size() - 1, 3) +
                                           (collective_.channels() > 1 ? 1 : 0);
            phase_.hop_share =
                static_cast<double>(path.fan) / path.hops.network / static_cast<double>(neighbours);
        }
        // Each batch fills its pipeline anew.
        const Time refills = (times.send.latency + copy) * (phase_.batches - 1);
        phase_.software = {path.first, path.last, path.software,
                           std::max(busiest_ - copy - times.send.step, Time{}) + refills};
    }

    void time_ring(const ChannelWork& work) {
        const std::uint32_t hops = work.steps - 1;
        const bool crosses = crosses_network(work);
        phase_.depth = collective_.method.algorithm == Algorithm::ring ? ring_depth(collective_)
                       : crosses                                       ? HopCount{hops, 0}
                                                                       : HopCount{0, hops};
        const WorkTimes times = collective_.times_of(work);
        const KernelTimes& kernel = collective_.method.kernel;
        CollectivePhase::Software& software = phase_.software;
        if (is_local_) {
            // The threads themselves write across NVLink. The channels begin in step, so NVLink is idle while
            // they signal in the first loop, and while they copy the last chunk.
            software.fill = kernel.nvlink.step * hops + times.to_copy(std::min(work.share, work.chunk));
            software.busy = std::max(busiest_ - software.fill, Time{});
            return;
        }
        software.stagger = collective_.start_delay(collective_.channels() - 1);
        const Time first_step = times.to_copy(work.slice(0).size) + times.send.step;
        software.first = first_step + times.send.latency;
        software.last = times.to_copy(work.slice(work.slices() - 1).size);
        const bool has_flags = collective_.method.protocol != Protocol::simple;
        software.fill = software.first + software.last;
        software.busy = std::max(busiest_ - first_step - software.last, Time{});
        const Time loop = (kernel.network.step + kernel.network.latency) * phase_.depth.network +
                          (kernel.nvlink.step + kernel.nvlink.latency) * phase_.depth.nvlink;
        const double copies =
            static_cast<double>(has_flags ? phase_.depth.network : hops) / work.slices_per_chunk + 1;
        software.chain = from_seconds(std::min(to_seconds(loop) * static_cast<double>(work.loops()) +
                                                   to_seconds(times.to_copy(work.share)) * copies,
                                               to_seconds(latest_time)));
    }

    const Collective& collective_;
    std::uint32_t first_batch_;
    bool is_local_;
    CollectivePhase phase_;
    /// The work that the phase's counts of slices describe.
    std::optional<ChannelWork> sender_;
    Time busiest_{};
    /// All ranks' works, for the channels whose longest path is needed.
    std::map<std::uint32_t, std::vector<ChannelWork>> pipelines_;
};

/// NVLink serves the channels in turn, so the first has gone on to the network while the last has yet to send
/// all that it has in flight.
void hide_behind_network(CollectivePhase& phase, std::uint32_t channels) {
    const double in_flight =
        std::min(1.0, phase.slice_share * (phase.fills ? phase.slots : phase.slices_per_chunk));
    phase.exposed_share = 1 - in_flight * (channels - 1) / channels;
}

}  // namespace

std::vector<CollectivePhase> phases_of(const Collective& collective) {
    if (is_exchange(collective.operation)) return {phase_of_exchange(collective)};
    // The batches of sends and receives only limit how many are in flight.
    const std::uint32_t together = is_direct(collective.operation) ? collective.batches() : 1;
    std::vector<CollectivePhase> phases;
    for (std::uint32_t batch = 0; batch < collective.batches(); batch += together) {
        CollectivePhase phase = PhaseBuilder{collective, batch, together}.build();
        if (!phase.transfers.empty()) phases.push_back(std::move(phase));
    }
    for (std::size_t index = 0; index < phases.size(); ++index) {
        const auto crosses = [&](std::size_t other) {
            return other < phases.size() && phases[other].depth.network != 0;
        };
        if (!crosses(index) && (crosses(index - 1) || crosses(index + 1)))
            hide_behind_network(phases[index], collective.channels());
    }
    return phases;
}

Time time_alone(const Collective& collective, const fabric::NvLink& nvlink) {
    Time total = collective.method.launch;
    for (const CollectivePhase& phase : phases_of(collective)) {
        std::map<HostId, Bytes> sent;
        Bytes most;
        for (const auto& [connection, size] : phase.transfers)
            most = std::max(most, sent[connection.from] += size);
        total += phase.software.fill + nvlink.delay * phase.depth.hops() +
                 std::max(phase.software.busy, nvlink.rate.time_for(most));
    }
    return total;
}

}  // namespace pcclab
