#include "backend/packet/link_recorder.hpp"

#include <algorithm>

namespace pcclab {
namespace {

constexpr std::size_t most_values = 100'000;

std::uint8_t percent(Time part, Time whole) {
    // The share is rounded up, so that a trickle differs from nothing.
    return static_cast<std::uint8_t>(
        std::clamp(std::ceil(100 * to_seconds(part) / to_seconds(whole)), 0.0, 100.0));
}

}  // namespace

LinkRecorder::LinkRecorder(const Deployment& deployment, Time start, Time interval)
    : deployment_(deployment),
      fabric_(deployment.fabric()),
      interval_(interval),
      most_intervals_(2 * std::min<std::size_t>(32, most_values / 2 / (fabric_.wiring().ports() + 1))) {
    if (most_intervals_ != 0 && fabric_.wiring().ports() != 0) {
        samples_.push_back({start, std::vector<Totals>(fabric_.wiring().ports())});
    }
}

void LinkRecorder::visit(Time now) {
    if (samples_.empty() || now < samples_.back().time + interval_) return;
    sample(now);
    if (samples_.size() <= most_intervals_) return;
    for (std::size_t i = 2; i < samples_.size(); i += 2) samples_[i / 2] = std::move(samples_[i]);
    samples_.resize(most_intervals_ / 2 + 1);
    interval_ *= 2;
}

void LinkRecorder::sample(Time now) {
    if (samples_.empty() || now <= samples_.back().time) return;
    std::vector<Totals>& ports = samples_.emplace_back(Sample{now}).ports;
    ports.resize(fabric_.wiring().ports());
    for (fabric::PortId id = 0; id < fabric_.wiring().ports(); ++id) {
        if (fabric_.owns(id)) ports[id] = {fabric_.port(id).bytes_sent(), fabric_.port(id).paused_time(now)};
    }
    fabric_.share_by_port(ports);
    const std::vector<SkippedAtPort> skipped =
        deployment_.skipped_at_ports(now, Skipper::Detail::without_ticks);
    for (std::size_t id = 0; id < skipped.size(); ++id) {
        ports[id].sent += skipped[id].sent;
        ports[id].paused += skipped[id].paused;
    }
}

LinkMap LinkRecorder::map() const {
    const fabric::Wiring& wiring = fabric_.wiring();
    LinkMap map;
    for (std::size_t i = 1; i < samples_.size(); ++i) {
        const Sample& before = samples_[i - 1];
        const Sample& after = samples_[i];
        const Time span = after.time - before.time;
        LinkMap::Frame& frame = map.frames.emplace_back(LinkMap::Frame{after.time});
        frame.load.resize(wiring.ports());
        for (fabric::PortId id = 0; id < wiring.ports(); ++id) {
            const fabric::Link& link = wiring.link(id);
            const std::size_t index = LinkMap::index_of(wiring, id);
            frame.load[index] =
                percent(link.rate.time_for(after.ports[id].sent - before.ports[id].sent), span);
            if (const Time paused = after.ports[id].paused - before.ports[id].paused; paused != Time{}) {
                frame.paused.resize(wiring.ports());
                frame.paused[index] = percent(paused, span);
            }
        }
    }
    return map;
}

}  // namespace pcclab
