#include "backend/packet/recorder.hpp"

#include <fmt/core.h>

#include <numeric>

#include "backend/packet/nic_totals.hpp"
#include "scenario/selection.hpp"
#include "units/count_of.hpp"

namespace pcclab {
namespace {

using namespace fabric;

constexpr std::size_t jobs_shown = 24;
constexpr std::size_t ports_shown = 6;
constexpr double bytes_to_gigabits = 8e-9;
constexpr double per_microsecond = 1e-6;

/// A large fabric gets fewer samples, which bounds both memory and the time spent sampling.
std::size_t samples_for(const Wiring& wiring) {
    return 2 * std::clamp<std::size_t>(1'000'000 / (wiring.ports() + 1), 64, 500);
}

}  // namespace

Recorder::Recorder(Deployment& deployment, DelaySampler& sampler, SeriesWatcher watcher)
    : deployment_(deployment),
      watcher_(std::move(watcher)),
      start_(deployment.scenario().origin()),
      interval_(round_up(1us, deployment.fabric().wiring().lookahead())),
      most_samples_(samples_for(deployment.fabric().wiring())),
      jobs_(deployment.scenario().jobs.size()),
      flows_(deployment, sampler),
      paths_(deployment),
      queues_(deployment.fabric().wiring().ports(), SampledSeries{SampledSeries::Kind::peak}),
      paused_(queues_.size()),
      totals_(total_count),
      busy_before_(core_loads(deployment, {}).size()),
      links_(deployment, start_, interval_) {}

void Recorder::visit(Time now) {
    sample(now);
    if (times_.size() == most_samples_) halve();
    links_.visit(now);
    if (watcher_) watcher_([this] { return so_far(); });
}

void Recorder::sample(Time now) {
    const SkippedTotals skipped = deployment_.skipped_totals(now);
    std::array<double, total_count> totals{};
    totals[marks] = static_cast<double>(skipped.packets.ecn_marked);
    totals[cnps] = static_cast<double>(skipped.packets.cnp);
    totals[drops] = static_cast<double>(skipped.packets.dropped);
    totals[trims] = static_cast<double>(skipped.packets.trimmed);
    totals[pauses] = static_cast<double>(skipped.pauses);
    totals[events] = std::accumulate(skipped.firmware.events.begin(), skipped.firmware.events.end(), 0.0);
    totals[events_merged] = static_cast<double>(skipped.firmware.merged);
    totals[events_dropped] = static_cast<double>(skipped.firmware.dropped);
    totals[busy] = skipped.core_time_s;
    sample_jobs(skipped.payload);
    flows_.sample(times_.size());
    paths_.sample(times_.size());
    sample_ports(now, totals);
    sample_nics(now, totals);
    for (std::size_t i = 0; i < totals.size(); ++i) totals_[i].sample(times_.size(), totals[i]);
    std::map<std::string, std::uint64_t> counters = sum_counters(deployment_);
    for (const auto& [name, more] : skipped.firmware.counters) counters[name] += more;
    for (const auto& [name, total] : counters)
        counters_[name].sample(times_.size(), static_cast<double>(total));
    times_.push_back(now);
}

void Recorder::sample_ports(Time now, std::span<double> totals) {
    const PacketCounts counts = deployment_.fabric().packet_counts();
    totals[marks] += static_cast<double>(counts.ecn_marked);
    totals[cnps] += static_cast<double>(counts.cnp);
    totals[drops] += static_cast<double>(counts.dropped);
    totals[trims] += static_cast<double>(counts.trimmed);
    std::uint64_t own_pauses = 0;
    for (const Device* device : deployment_.fabric().devices()) {
        PortId id = device->first_port();
        for (const Port& port : device->ports()) {
            if (port.pauses() != 0) paused_[id].sample(times_.size(), to_seconds(port.paused_time(now)));
            own_pauses += port.pauses();
            ++id;
        }
    }
    totals[pauses] += static_cast<double>(deployment_.processes().sum(own_pauses));
    for (const auto& one : deployment_.fabric().switches()) {
        for (std::uint32_t port = 0; port < one->ports().size(); ++port) {
            queues_[one->first_port() + port].sample(times_.size(), count_of(one->meter(port).take_peak()));
        }
    }
}

void Recorder::sample_nics(Time now, std::span<double> totals) {
    const cores::ClusterStats stats = event_totals(deployment_);
    totals[events_merged] += static_cast<double>(stats.merged);
    totals[events_dropped] += static_cast<double>(stats.dropped);
    Time busiest{};
    auto before = busy_before_.begin();
    for (const CoreLoad& load : core_loads(deployment_, now)) {
        totals[events] += static_cast<double>(load.handlers);
        totals[busy] += to_seconds(load.busy);
        busiest = std::max(busiest, load.busy - std::exchange(*before++, load.busy));
    }
    busiest_nic_.sample(times_.size(),
                        to_seconds(busiest) / to_seconds(now - (times_.empty() ? start_ : times_.back())));
}

void Recorder::sample_jobs(std::span<const Bytes> skipped) {
    const std::vector<Bytes> by_job = payload_in_packets(deployment_);
    double in_packets = 0;
    delivered_ = 0;
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
        jobs_[job].sample(times_.size(), count_of(by_job[job] + skipped[job]));
        in_packets += count_of(by_job[job]);
        delivered_ += count_of(by_job[job] + skipped[job]);
    }
    in_packets_.sample(times_.size(), in_packets);
    skipped_.sample(times_.size(), delivered_ - in_packets);
}

void Recorder::halve() {
    for (std::vector<SampledSeries>* tracks : {&jobs_, &queues_, &paused_, &totals_}) {
        std::ranges::for_each(*tracks, &SampledSeries::halve);
    }
    flows_.halve();
    paths_.halve();
    for (auto& counter : counters_) counter.second.halve();
    for (SampledSeries* track : {&busiest_nic_, &in_packets_, &skipped_}) track->halve();
    for (std::size_t i = 1; i < times_.size(); i += 2) times_[i / 2] = times_[i];
    times_.resize(times_.size() / 2);
    interval_ *= 2;
}

std::span<const PortId> Recorder::chosen_ports() const {
    const auto& plot = deployment_.scenario().plot;
    return plot ? std::span{plot->ports} : std::span<const PortId>{};
}

std::vector<Panel::Line> Recorder::port_lines(const std::vector<SampledSeries>& tracks, double scale) const {
    std::vector<std::pair<double, PortId>> ranked;
    for (PortId port = 0; port < tracks.size() && chosen_ports().empty(); ++port) {
        if (const double sum = tracks[port].sum(); sum > 0) ranked.emplace_back(-sum, port);
    }
    std::ranges::sort(ranked);
    if (ranked.size() > ports_shown) {
        // The highest peak is shown even if it was brief.
        const auto highest = std::ranges::max_element(
            ranked, {}, [&](const auto& entry) { return tracks[entry.second].most(); });
        std::iter_swap(ranked.begin() + ports_shown - 1, std::max(highest, ranked.begin() + ports_shown - 1));
        ranked.resize(ports_shown);
    }
    for (const PortId port : chosen_ports()) ranked.emplace_back(0, port);
    std::vector<Panel::Line> lines;
    for (const auto& entry : ranked) {
        lines.push_back(
            line(tracks[entry.second], deployment_.fabric().wiring().name_of(entry.second), scale));
    }
    return lines;
}

Panel Recorder::packet_share_panel() const {
    Panel::Line share = line(in_packets_, "as packets", 1);
    const Panel::Line skipped = line(skipped_, "", 1);
    std::ranges::transform(share.values, skipped.values, share.values.begin(), [](float sent, float rest) {
        return sent + rest > 0 ? 100 * (sent / (sent + std::max(rest, 0.0F))) : NAN;
    });
    return {"packet_share", "Share of the bytes that went as packets; the rest was skipped", "%", {share}};
}

void Recorder::add_flow_panels(Series& series) const {
    const auto& jobs = deployment_.scenario().jobs;
    Panel goodput{"goodput", "Goodput of each job", "Gb/s"};
    for (std::size_t job = 0; job < jobs.size() && job < jobs_shown; ++job) {
        goodput.lines.push_back(line(jobs_[job], jobs[job]->header().name, bytes_to_gigabits));
    }
    series.panels.push_back(goodput);
    std::ranges::move(flows_.panels(start_, times_), std::back_inserter(series.panels));
}

void Recorder::add_firmware_panels(Series& series) const {
    const cores::ClusterSettings& cluster = deployment_.scenario().fabric.nic.cluster;
    Panel load{"core_load", "Load on the NICs' cores", "%"};
    if (!cluster.ideal && !busy_before_.empty()) {
        load.lines = {line(busiest_nic_, "busiest NIC", 100.0 / cluster.cores),
                      line(totals_[busy], "mean of all",
                           100.0 / cluster.cores / static_cast<double>(busy_before_.size()))};
    }
    series.panels.push_back(load);
    series.panels.push_back({"events",
                             "Firmware events, on all NICs",
                             "per µs",
                             {line(totals_[events], "handled", per_microsecond),
                              line(totals_[events_merged], "merged while waiting", per_microsecond),
                              line(totals_[events_dropped], "dropped", per_microsecond)}});
    Panel& counters =
        series.panels.emplace_back(Panel{"counters", "Firmware counters, on all NICs", "per µs"});
    for (const auto& [name, track] : counters_) counters.lines.push_back(line(track, name, per_microsecond));
}

void Recorder::share_port_series() {
    deployment_.fabric().share_by_port(queues_);
    deployment_.fabric().share_by_port(paused_);
}

void Recorder::list_state(State& state) {
    if (!state.is_reading()) share_port_series();
    for (std::vector<SampledSeries>* tracks : {&jobs_, &queues_, &paused_, &totals_}) state.each(*tracks);
    state.each(busy_before_);
    state(interval_, times_, delivered_, in_packets_, skipped_, flows_, paths_, busiest_nic_, counters_,
          links_);
}

void Recorder::end_at(Time end) {
    if (end > (times_.empty() ? start_ : times_.back())) sample(end);
    links_.sample(end);
    flows_.read_followed();
    share_port_series();
}

void Recorder::finish(RunRecord& record) const {
    record.series = so_far();
    flows_.finish(record);
}

Series Recorder::so_far() const {
    Series series{times_, {}, links_.map()};
    if (deployment_.skips()) series.panels.push_back(packet_share_panel());
    add_flow_panels(series);
    const bool is_chosen = !chosen_ports().empty();
    series.panels.push_back({"queues",
                             fmt::format("{} egress queues, at their peak in each interval",
                                         is_chosen ? "The chosen" : "Deepest"),
                             "KB", port_lines(queues_, 1e-3)});
    series.panels.push_back({"pauses", is_chosen ? "Pauses of the chosen ports" : "Most paused ports",
                             "% of the time", port_lines(paused_, 100)});
    series.panels.push_back(
        {"signals",
         "Congestion signals, in the whole fabric",
         "per µs",
         {line(totals_[marks], "ECN marks", per_microsecond), line(totals_[cnps], "CNPs", per_microsecond),
          line(totals_[pauses], "pause frames", per_microsecond),
          line(totals_[drops], "drops", per_microsecond)}});
    if (deployment_.scenario().fabric.nic.is_uet()) {
        std::vector<Panel::Line>& signals = series.panels.back().lines;
        signals = {signals.front(), line(totals_[trims], "trims", per_microsecond), signals.back()};
        series.panels.push_back(paths_.panel(start_, times_));
    }
    add_firmware_panels(series);
    return series;
}

}  // namespace pcclab
