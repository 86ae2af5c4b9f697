#include "scenario/jobs/request_figures.hpp"

#include <fmt/core.h>

#include <numeric>

#include "document/if_known.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

const ServingOutcome& serving_of(const JobOutcome& outcome) {
    static const ServingOutcome nothing;
    return outcome.serving ? *outcome.serving : nothing;
}

Json latency_json(bool is_known, double mean_s, Time p50, Time p99, Time max) {
    return {{"mean", if_known(is_known, 1e3 * mean_s)},
            {"p50", if_known(is_known, 1e3 * to_seconds(p50))},
            {"p99", if_known(is_known, 1e3 * to_seconds(p99))},
            {"max", if_known(is_known, 1e3 * to_seconds(max))}};
}

Json latency_json(bool is_known, std::vector<Time> times) {
    if (times.empty()) return latency_json(false, 0, {}, {}, {});
    std::ranges::sort(times);
    double total_s = 0;
    for (const Time time : times) total_s += to_seconds(time);
    return latency_json(is_known, total_s / static_cast<double>(times.size()), times[times.size() / 2],
                        times[times.size() * 99 / 100], times.back());
}

}  // namespace

RequestFigures::RequestFigures(const ServingPlan& plan, const JobOutcome& outcome, Time duration)
    : plan_(plan),
      outcome_(serving_of(outcome)),
      end_(outcome.finish != never ? outcome.finish : std::min(outcome_.until, duration)),
      unfinished_(
          static_cast<std::size_t>(std::ranges::count(outcome_.requests, never, &RequestRecord::finish))),
      overload_(find_overload()) {}

/// Even where the replicas just keep up, chance leaves a backlog of about the root of the number of requests.
/// One of three times that shows a queue that grows for as long as requests come. A few requests are only a
/// burst.
std::optional<RequestFigures::Overload> RequestFigures::find_overload() const {
    constexpr std::size_t least_requests = 32;
    const std::vector<RequestRecord>& requests = outcome_.requests;
    if (requests.size() < least_requests || requests.back().arrival == requests.front().arrival)
        return std::nullopt;
    // A request that arrives during a step waits for the next, however light the load.
    Time longest_step{};
    for (const ServingOutcome::ReplicaLog& log : outcome_.replicas) {
        for (const ServingOutcome::Step& step : log.first_steps)
            longest_step = std::max(longest_step, step.end - step.start);
    }
    const Time last = requests.back().arrival;
    const auto backlog = static_cast<std::size_t>(std::ranges::count_if(
        requests, [&](const RequestRecord& one) { return one.first_step > last + longest_step; }));
    const auto count = static_cast<double>(requests.size());
    if (static_cast<double>(backlog) <= 3 * std::sqrt(count)) return std::nullopt;
    const Time span = last - requests.front().arrival;
    return Overload{(count - 1) / to_seconds(span),
                    (count - static_cast<double>(backlog)) / to_seconds(span + longest_step), backlog};
}

bool RequestFigures::is_within_limits(const RequestRecord& request) const {
    const ServingConfig& config = plan_.config();
    return request.finish != never && request.first_token - request.arrival <= config.ttft_limit &&
           (request.output == 1 || request.tpot() <= config.tpot_limit);
}

/// A request that the run's end cut off counts with its age.
void RequestFigures::add_latencies(Json& summary) const {
    std::vector<Time> ttft;
    std::vector<Time> tpot;
    std::vector<Time> e2e;
    std::vector<Time> kv_transfer;
    for (const RequestRecord& request : outcome_.requests) {
        ttft.push_back(std::min(request.first_token, end_) - request.arrival);
        e2e.push_back(std::min(request.finish, end_) - request.arrival);
        if (request.finish == never || request.output == 1) continue;
        tpot.push_back(request.tpot());
        if (plan_.config().is_disaggregated()) kv_transfer.push_back(request.kv_transfer);
    }
    const LatencyHistogram& gaps = outcome_.gaps;
    summary["ttft_ms"] = latency_json(!overload_, std::move(ttft));
    summary["tbt_ms"] =
        latency_json(!overload_ && !gaps.empty(), outcome_.gaps_s / static_cast<double>(gaps.count()),
                     gaps.percentile(0.5), gaps.percentile(0.99), gaps.max());
    summary["tpot_ms"] = latency_json(!overload_, std::move(tpot));
    summary["e2e_ms"] = latency_json(!overload_, std::move(e2e));
    summary["kv_transfer_ms"] = latency_json(true, std::move(kv_transfer));
}

void RequestFigures::add_split(Json& summary) const {
    const RequestSplit split = outcome_.mean_split();
    const bool is_known = !overload_ && outcome_.requests.size() != unfinished_;
    summary["split_ms"] = {{"queueing", if_known(is_known, 1e3 * split.queueing_s)},
                           {"compute", if_known(is_known, 1e3 * split.compute_s)},
                           {"kv_transfer", if_known(is_known, 1e3 * split.kv_transfer_s)},
                           {"exchange", if_known(is_known, 1e3 * split.exchange_s)}};
}

void RequestFigures::add_to(Json& summary) const {
    const std::vector<RequestRecord>& requests = outcome_.requests;
    Bytes kv_bytes;
    double within = 0;
    std::uint64_t first_tokens = 0;
    std::uint64_t cached = 0;
    std::uint64_t evictions = 0;
    for (const RequestRecord& request : requests) {
        kv_bytes += request.kv_bytes;
        within += is_within_limits(request) ? 1 : 0;
        first_tokens += std::uint64_t{request.first_token != never};
        cached += request.cached;
        evictions += request.evictions;
    }
    const std::uint64_t tokens = first_tokens + outcome_.gaps.count();
    const double seconds = to_seconds(end_ - plan_.header().start);
    summary["requests"] = requests.size();
    summary["unfinished_requests"] = unfinished_;
    summary["output_tokens"] = tokens;
    summary["tokens_per_s"] = if_known(tokens != 0, static_cast<double>(tokens) / seconds);
    summary["slo_attainment"] = if_known(!requests.empty(), within / static_cast<double>(requests.size()));
    summary["overloaded"] = overload_.has_value();
    const Overload overload = overload_.value_or(Overload{});
    summary["overload"] = {{"offered_per_s", if_known(overload_.has_value(), overload.offered)},
                           {"served_per_s", if_known(overload_.has_value(), overload.served)},
                           {"backlog", if_known(overload_.has_value(), overload.backlog)}};
    add_latencies(summary);
    add_split(summary);
    summary["kv_bytes"] = kv_bytes.count();
    summary["kv_peak"] = outcome_.kv_peak;
    summary["cached_tokens"] = cached;
    summary["evictions"] = evictions;
}

std::vector<std::pair<std::string, std::string>> RequestFigures::findings() const {
    const std::string name = in_quotes(plan_.header().name);
    std::vector<std::pair<std::string, std::string>> findings;
    if (overload_) {
        findings.emplace_back(
            "overload",
            fmt::format("The replicas of {} cannot keep up, and are overloaded: {:.4g} requests arrived each "
                        "second, they began "
                        "{:.4g}, and {} were still waiting when the last arrived. Latencies would grow with "
                        "the length of the "
                        "run, so none is given. Lower the rate, or add replicas.",
                        name, overload_->offered, overload_->served, with_commas(overload_->backlog)));
    }
    if (unfinished_ != 0) {
        findings.emplace_back(
            "unfinished",
            fmt::format("The end of the run cut off {} of {}. Each counts with its age, and as outside the "
                        "limits, so the true latencies are higher than these.",
                        counted(unfinished_, "request"), name));
    }
    if (const auto evicted = std::ranges::count_if(outcome_.requests, &RequestRecord::evictions);
        evicted != 0) {
        findings.emplace_back(
            "evictions", fmt::format("The KV memory of {} ran out, so that {} had to be prefilled again.",
                                     name, counted(static_cast<std::uint64_t>(evicted), "request")));
    }
    return findings;
}

}  // namespace pcclab
