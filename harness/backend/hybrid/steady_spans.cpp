#include "backend/hybrid/steady_spans.hpp"

namespace pcclab {
namespace {

constexpr double first_trust = 8;
constexpr double trust_growth = 4;
constexpr int intervals_of_an_audit = 4;
constexpr std::uint32_t intervals_to_refill = 16;

/// Returns the seconds after which the first of the streams has nothing left to leave out.
double seconds_to_spare(const Streams& streams, std::span<const double> speeds) {
    double least = to_seconds(latest_time);
    for (std::size_t stream = 0; stream < streams.size(); ++stream)
        least = std::min(least, streams.spare(stream) / std::max(1.0, speeds[stream]));
    return least;
}

/// Returns those after which the last has nothing left.
double seconds_to_end(const Streams& streams, std::span<const double> speeds) {
    double most = 0;
    for (std::size_t stream = 0; stream < streams.size(); ++stream)
        most = std::max(most, streams.spare(stream) / std::max(1.0, speeds[stream]));
    return std::min(most, to_seconds(latest_time));
}

double span_tolerance(const ActivityRun& run, double run_s) {
    constexpr double finest = 0.025;
    return std::max(finest, run.activity.budget.tolerance(std::max(run_s, run.activity.use->least_s)));
}

/// A skip may go on a little past the end of a stream, though the others might then have gone faster.
double longest_skip_s(const ActivityRun& run, const Streams& streams, std::span<const double> speeds,
                      double tolerance) {
    return std::min(seconds_to_end(streams, speeds),
                    seconds_to_spare(streams, speeds) + tolerance * run.activity.use->least_s);
}

bool has_spare(const Streams& streams) {
    for (std::size_t stream = 0; stream < streams.size(); ++stream) {
        if (streams.spare(stream) == 0) return false;
    }
    return true;
}

}  // namespace

SteadySpans::SteadySpans(Deployment& deployment, const std::deque<HybridServer>& servers,
                         LinkSharing& sharing, SkipLedger& ledger, AuditTally& audits)
    : deployment_(deployment), servers_(servers), sharing_(sharing), ledger_(ledger), audits_(audits) {}

Time SteadySpans::next_flow_start(Time now) {
    if (flow_starts_.empty()) {
        for (const auto& job : deployment_.scenario().jobs) {
            for (const Flow& flow : job->flows()) flow_starts_.push_back(job->header().start + flow.start);
        }
        flow_starts_.push_back(never);
        std::ranges::sort(flow_starts_);
    }
    return *std::ranges::lower_bound(flow_starts_, now);
}

void SteadySpans::watch(ActivityRun& run, Time now) {
    // An interval has a few round trips, and is not much shorter than the timers that firmware commonly has.
    constexpr Time shortest_interval = 20us;
    const LinkUse& use = *run.activity.use;
    if (use.largest < least_transfer) return;
    Watch& watch =
        watches_[run.serial] = {&run, round_up(std::max(3 * use.round_trip, shortest_interval), window_)};
    set_tick(watch, round_up(now, window_) + watch.least_interval);
}

void SteadySpans::forget(const ActivityRun& run, Time now) {
    const auto found = watches_.find(run.serial);
    if (found == watches_.end()) return;
    if (found->second.skip) end_skip(*found->second.skip, now);
    set_tick(found->second, never);
    watches_.erase(found);
}

void SteadySpans::disturb(const ActivityRun& run, Time now) {
    if (skips_.empty()) return;
    for (const ActivityRun* other : sharing_.suspended_beside(run)) {
        const auto found = watches_.find(other->serial);
        if (found != watches_.end() && found->second.skip) end_skip(*found->second.skip, now);
    }
}

void SteadySpans::restart(Time now) {
    while (!skips_.empty()) end_skip(skips_.begin()->first, now);
    for (auto& [serial, watch] : watches_) {
        watch.measurement.reset();
        watch.retry = {};
        set_tick(watch, round_up(now, window_) + watch.least_interval);
    }
}

void SteadySpans::set_tick(Watch& watch, Time time) {
    ticks_.erase({std::exchange(watch.next_tick, time), watch.run->serial});
    if (time != never) ticks_.emplace(time, watch.run->serial);
}

std::vector<ActivityRun*> SteadySpans::visit(Time now) {
    std::vector<ActivityRun*> skipping;
    std::vector<Watch*> steady;
    while (next_visit() <= now) {
        Watch& watch = watches_.at(ticks_.begin()->second);
        if (watch.skip) {
            end_skip(*watch.skip, now);
        } else if (!watch.measurement || watch.measurement->streams.is_stale() ||
                   !has_spare(watch.measurement->streams) ||
                   sharing_.changed_after(*watch.run, watch.measurement->began)) {
            begin_measuring(watch, now);
        } else if (measure(watch, now)) {
            steady.push_back(&watch);
        }
    }
    for (Watch* watch : steady) {
        // A long run that needs no packets goes back to its draw instead, which holds no neighbour on
        // packets.
        const bool awaits_draw = !watch->run->is_needed && watch->run->next_observation != never;
        if (!watch->skip && !awaits_draw)
            std::ranges::copy(try_to_skip(*watch, now), std::back_inserter(skipping));
    }
    return skipping;
}

void SteadySpans::begin_measuring(Watch& watch, Time now) {
    watch.measurement.reset();
    std::optional<Streams> streams = Streams::of(*watch.run, deployment_, servers_);
    if (!streams || !has_spare(*streams)) {
        watch.retry = round_up(std::max(watch.least_interval, watch.retry + watch.retry / 4), window_);
        return set_tick(watch, now + watch.retry);
    }
    watch.retry = {};
    std::vector<Streams::Reading> readings = streams->read();
    const std::size_t count = readings.size();
    const double tolerance = span_tolerance(*watch.run, to_seconds(now - watch.run->start));
    std::vector<double> cycles;
    for (std::size_t stream = 0; stream < count; ++stream)
        cycles.push_back(streams->cycle(stream, tolerance));
    watch.measurement = {.streams = std::move(*streams),
                         .history = {cycles, watch.least_interval, sharing_.is_congested(*watch.run)},
                         .began = now,
                         .readings = std::move(readings),
                         .trust = first_trust,
                         .tolerance = tolerance,
                         .owed = std::vector<double>(count)};
    set_tick(watch, now + watch.least_interval);
}

std::vector<Streams::Reading> SteadySpans::Measurement::read_again() {
    std::vector<Streams::Reading> before = std::exchange(readings, streams.read());
    for (std::size_t stream = 0; stream < before.size(); ++stream)
        payload += (readings[stream].position - before[stream].position) * streams.connections(stream);
    return before;
}

bool SteadySpans::measure(Watch& watch, Time now) {
    Measurement& known = *watch.measurement;
    const std::vector<Streams::Reading> before = known.read_again();
    std::vector<RateHistory::Interval> interval;
    std::vector<double> speeds;
    for (std::size_t stream = 0; stream < before.size(); ++stream) {
        const double moved = known.readings[stream].position - before[stream].position;
        speeds.push_back(moved / to_seconds(known.history.interval()));
        const double gained = known.readings[stream].lead - before[stream].lead;
        interval.push_back({speeds.back(), known.readings[stream].pacing,
                            gained / to_seconds(known.history.interval()), known.readings[stream].allowed,
                            known.readings[stream].mean_allowed});
    }
    if (known.is_refilling) {
        known.is_refilling = std::ranges::min(speeds) <= 0;
    } else {
        known.history.add(interval);
        if (!known.predicted.empty()) audit(known, interval);
    }
    set_tick(watch, now + known.history.interval());
    const Time measured = known.history.length();
    if (measured >= (known.newer ? known.newer->measured * 4 / 3 : 2 * watch.least_interval)) {
        known.older = std::exchange(
            known.newer,
            CounterReading{ledger_.meter().read(*watch.run->activity.use, now), known.payload, measured});
    }
    known.speeds.reset();
    known.tolerance = span_tolerance(
        *watch.run, to_seconds(now - watch.run->start) + seconds_to_end(known.streams, speeds));
    if (known.predicted.empty() && known.older)
        known.speeds = known.history.steady_speeds(from_seconds(seconds_to_spare(known.streams, speeds)),
                                                   known.tolerance);
    return known.speeds.has_value();
}

void SteadySpans::audit(Measurement& measurement, std::span<const RateHistory::Interval> interval) {
    for (std::size_t stream = 0; stream < interval.size(); ++stream)
        measurement.found[stream] += interval[stream].speed / intervals_of_an_audit;
    if (++measurement.audited_intervals < intervals_of_an_audit) return;
    double missed = 0;
    double total = 0;
    for (std::size_t stream = 0; stream < interval.size(); ++stream) {
        missed += std::abs(measurement.found[stream] - measurement.predicted[stream]);
        total += measurement.predicted[stream];
    }
    audits_.add(missed / total, measurement.predicted_payload);
    measurement.trust =
        missed <= 2 * measurement.tolerance * total ? measurement.trust * trust_growth : first_trust;
    measurement.predicted.clear();
}

std::vector<ActivityRun*> SteadySpans::try_to_skip(Watch& watch, Time now) {
    std::vector<ActivityRun*> partition = sharing_.partition_of(*watch.run, [&](const ActivityRun& run) {
        const auto found = watches_.find(run.serial);
        if (found == watches_.end() || found->second.skip || !found->second.measurement) return false;
        const Measurement& known = *found->second.measurement;
        return known.speeds && !known.streams.is_stale() && !sharing_.changed_after(run, known.began);
    });
    Skip skip{.from = now, .caught_up = now};
    double seconds = to_seconds(latest_time);
    for (const ActivityRun* run : partition) {
        const Measurement& known = *skip.members.emplace_back(&watches_.at(run->serial))->measurement;
        const double trust = known.trust * (known.history.is_free() ? first_trust : 1);
        seconds = std::min({seconds, trust * to_seconds(known.history.length()),
                            longest_skip_s(*run, known.streams, *known.speeds, known.tolerance)});
    }
    skip.until = now + from_seconds(seconds) / window_ * window_;
    // A new flow must find the queues as they would be, so they are given time to fill again.
    skip.until = std::min(
        skip.until, next_flow_start(now) / window_ * window_ - intervals_to_refill * watch.least_interval);
    // A short skip would only disturb the queues.
    const bool is_coarse = watch.measurement->tolerance >= ErrorBudget::coarse;
    if (partition.empty() || skip.until - now < (is_coarse ? intervals_of_an_audit : RateHistory::long_span) *
                                                    watch.least_interval)
        return {};
    for (Watch* member : skip.members) suspend(*member, skips_begun_, now);
    set_tick(watch, skip.until);
    skips_.emplace(skips_begun_++, std::move(skip));
    return partition;
}

void SteadySpans::suspend(Watch& watch, std::uint64_t skip, Time now) {
    Measurement& known = *watch.measurement;
    ActivityRun& run = *watch.run;
    known.read_again();
    const double payload = known.payload - known.older->payload;
    Usage per_byte;
    per_byte.add(ledger_.meter().since(known.older->counters, *run.activity.use, now, payload,
                                       sharing_.parts_by_load(run)),
                 1 / payload);
    watch.account = ledger_.open_for_span(run.activity.job, run.activity.use, std::move(per_byte));
    watch.skip = skip;
    known.streams.suspend();
    sharing_.set_suspended(run, true);
    set_tick(watch, never);
}

/// What the queues deliver as they drain counts towards the skip.
void SteadySpans::catch_up(Skip& skip, Time now) {
    const double seconds = to_seconds(now - std::exchange(skip.caught_up, now));
    if (seconds == 0) return;
    for (Watch* watch : skip.members) {
        Measurement& known = *watch->measurement;
        const std::vector<Streams::Reading> before = known.read_again();
        for (std::size_t stream = 0; stream < before.size(); ++stream) {
            const double drained = known.readings[stream].position - before[stream].position;
            known.owed[stream] += (*known.speeds)[stream] * seconds - drained;
            const double left_out = known.streams.leave_out(stream, known.owed[stream], ledger_, now);
            known.owed[stream] -= left_out;
            watch->account->payload += left_out * known.streams.connections(stream);
        }
    }
}

void SteadySpans::catch_up(Time now) {
    for (auto& entry : skips_) catch_up(entry.second, now);
}

void SteadySpans::end_skip(std::uint64_t id, Time now) {
    Skip skip = std::move(skips_.extract(id).mapped());
    catch_up(skip, now);
    fabric::Fabric& fabric = deployment_.fabric();
    for (Watch* watch : skip.members) {
        Measurement& known = *watch->measurement;
        ActivityRun& run = *watch->run;
        known.predicted = *std::exchange(known.speeds, std::nullopt);
        known.predicted_payload = watch->account->payload;
        known.found.assign(known.predicted.size(), 0);
        known.audited_intervals = 0;
        known.is_refilling = true;
        run.skipped_payload += watch->account->payload;
        run.skipped_usage.add(watch->account->per_byte, watch->account->payload);
        ledger_.close(*std::exchange(watch->account, nullptr));
        watch->skip.reset();
        sharing_.set_suspended(run, false);
        for (const fabric::Endpoint source : run.activity.use->sources) {
            fabric::Nic& nic = fabric.nic_at(source);
            nic.set_clock_loss(now, nic.clock_loss() + (now - skip.from));
        }
        known.streams.resume(now);
        for (const std::uint32_t server : run.activity.use->senders) {
            fabric.servers()[server]->reschedule(now);
            fabric.refresh_server(server);
        }
        set_tick(*watch, round_up(now, window_) + watch->least_interval);
    }
}

Time SteadySpans::skipping_until() const {
    Time latest{};
    for (const auto& entry : skips_) latest = std::max(latest, entry.second.until);
    return latest;
}

}  // namespace pcclab
