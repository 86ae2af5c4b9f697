#include "workload/collective_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

// A token names the channel, the lane and the direction.
constexpr std::uint32_t tokens_per_channel = 1U << 16;
constexpr std::uint32_t token_of(std::uint32_t channel, std::size_t lane, bool sent) {
    return channel * tokens_per_channel + 2 * static_cast<std::uint32_t>(lane) + std::uint32_t{sent};
}

}  // namespace

void CollectiveRun::start(const Collective& collective) {
    collective_ = collective;
    channels_.clear();
    const Communicator& group = *collective.group;
    if (group.servers().size() == 1) {
        const Bytes each{std::llround(static_cast<double>(collective.size.count()) *
                                      bus_factor(collective.operation, group.size()))};
        if (transport_.join({&group, group.hosts(), each, collective.steps()}, done_)) return;
    }
    channels_.resize(collective.channels());
    for (std::uint32_t channel = 0; channel < channels_.size(); ++channel) {
        busy_channels_ += std::uint32_t{start_batch(channel)};
    }
}

bool CollectiveRun::start_batch(std::uint32_t channel) {
    std::vector<LaneRun>& runs = channels_[channel].lanes;
    runs.clear();
    while (runs.empty()) {
        const std::vector<Lane> lanes = collective_.batch(host_, channel, channels_[channel].batch++);
        if (lanes.empty()) return false;
        for (const Lane& lane : lanes) {
            if (lane.share == Bytes{}) continue;
            LaneRun run{lane, lane.slices()};
            if (lane.in) {
                run.in = transport_.open_receive(*lane.in, {this, token_of(channel, runs.size(), false)});
            }
            if (lane.out) {
                run.out = transport_.open_send(*lane.out, {this, token_of(channel, runs.size(), true)});
            }
            advance(runs.emplace_back(run));
        }
    }
    return true;
}

void CollectiveRun::advance(LaneRun& run) {
    for (; run.next < run.slices; ++run.next) {
        const Lane::Slice slice = run.lane.slice(run.next);
        if ((slice.received && run.arrived == 0) || (slice.sent && run.sending == run.lane.slots)) break;
        if (slice.received) {
            --run.arrived;
            --run.receiving;
        }
        if (slice.sent) {
            ++run.sending;
            transport_.post_send(run.out, slice.size);
        }
    }
    for (; run.lane.in && run.next_posted < run.slices && run.receiving < run.lane.slots; ++run.next_posted) {
        const Lane::Slice slice = run.lane.slice(run.next_posted);
        if (!slice.received) continue;
        ++run.receiving;
        transport_.post_receive(run.in, slice.size);
    }
}

void CollectiveRun::resume(std::uint32_t token) {
    const std::uint32_t channel = token / tokens_per_channel;
    std::vector<LaneRun>& runs = channels_[channel].lanes;
    LaneRun& run = runs[token % tokens_per_channel / 2];
    if (token % 2 == 1) {
        --run.sending;
    } else {
        ++run.arrived;
    }
    advance(run);
    if (std::ranges::all_of(runs, &LaneRun::finished) && !start_batch(channel) && --busy_channels_ == 0) {
        done_();
    }
}

std::string CollectiveRun::waiting() const {
    const std::string what =
        fmt::format("its {} of {}", name_of(collective_.operation), rounded_text(collective_.size));
    for (const Channel& channel : channels_) {
        for (const LaneRun& run : channel.lanes) {
            if (run.sending != 0) {
                return fmt::format("its send to rank {} to be cleared and acknowledged, in {}",
                                   run.lane.out->to, what);
            }
            if (run.receiving > run.arrived) {
                return fmt::format("a send from rank {} to match its receive, in {}", run.lane.in->from,
                                   what);
            }
        }
    }
    return "the other ranks of its server to join " + what;
}

}  // namespace pcclab
