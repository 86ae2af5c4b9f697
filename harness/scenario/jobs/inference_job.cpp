#include "scenario/jobs/inference_job.hpp"

#include <fmt/core.h>

#include "document/if_known.hpp"
#include "scenario/jobs/request_figures.hpp"
#include "support/text.hpp"
#include "workload/inference/serving_agent.hpp"
#include "workload/training/generator.hpp"

namespace pcclab {
namespace {

std::string seconds_cell(Time time) {
    return time == never ? "" : fmt::format("{:.9f}", to_seconds(time));
}

std::string replica_cell(std::uint32_t replica) {
    return replica == no_replica ? "" : std::to_string(replica);
}

/// A cell is empty for what had not happened when the run ended.
std::string request_row(const RequestRecord& request) {
    const bool has_begun = request.first_token != never;
    const bool has_ended = request.finish != never;
    const auto milliseconds = [](bool is_known, Time time) {
        return is_known ? fmt::format("{:.6f}", 1e3 * to_seconds(time)) : "";
    };
    const bool has_gaps = has_ended && request.output > 1;
    return join({std::to_string(request.id),
                 seconds_cell(request.arrival),
                 std::to_string(request.prompt),
                 std::to_string(request.output),
                 std::to_string(request.cached),
                 replica_cell(request.prefill_replica),
                 replica_cell(request.decode_replica),
                 seconds_cell(request.first_step),
                 seconds_cell(request.first_token),
                 seconds_cell(request.finish),
                 milliseconds(has_begun, request.first_token - request.arrival),
                 milliseconds(has_gaps, has_gaps ? request.tpot() : Time{}),
                 milliseconds(has_gaps, request.longest_gap),
                 milliseconds(has_ended, request.finish - request.arrival),
                 milliseconds(has_ended, has_ended ? request.queueing() : Time{}),
                 milliseconds(has_ended, request.compute),
                 milliseconds(has_ended, request.kv_transfer),
                 milliseconds(has_ended, request.exchange),
                 std::to_string(request.kv_bytes.count()),
                 std::to_string(request.evictions)},
                ",") +
           '\n';
}

TimelineProcess replicas_timeline(const ServingPlan& plan, const ServingOutcome& outcome) {
    TimelineProcess process{plan.header().name + ": the steps of its replicas"};
    for (const ServingOutcome::ReplicaLog& log : outcome.replicas) {
        const Replica& replica = plan.replicas()[log.replica];
        const auto first_thread = static_cast<std::uint32_t>(process.threads.size());
        // The steps of a pipeline overlap, so they take its threads in turn.
        process.threads.insert(process.threads.end(), replica.pool->pp,
                               fmt::format("replica {} (GPU {}){}", log.replica, replica.leader(),
                                           log.steps > log.first_steps.size() ? ", cut short" : ""));
        std::uint32_t turn = 0;
        for (const ServingOutcome::Step& step : log.first_steps) {
            const std::string_view kind =
                step.decoded == 0 ? "prefill" : (step.prefilled == 0 ? "decode" : "mixed");
            process.events.push_back(
                {first_thread + turn++ % replica.pool->pp, step.start, step.end, std::string{kind}, "step",
                 fmt::format(R"("prefilled":{},"decoded":{})", step.prefilled, step.decoded)});
        }
    }
    return process;
}

TimelineProcess requests_timeline(const std::string& job, std::span<const RequestRecord> requests) {
    constexpr std::size_t most = 500;
    TimelineProcess process{
        job + (requests.size() > most ? fmt::format(": its first {} requests", most) : ": its requests")};
    for (const RequestRecord& request : requests.first(std::min(most, requests.size()))) {
        process.threads.push_back(fmt::format("request {}", request.id));
        const auto add = [&](Time start, Time end, const char* label) {
            if (end == never || end <= start) return;
            process.events.push_back(
                {request.id, start, end, label, "request",
                 fmt::format(R"("prompt":{},"output":{})", request.prompt, request.output)});
        };
        add(request.arrival, request.first_step, "queued");
        add(request.first_step, request.first_token, "prefill");
        if (request.finish == never) continue;
        add(request.first_token, request.first_token + request.kv_transfer, "KV transfer");
        add(request.first_token + request.kv_transfer, request.finish, "decode");
    }
    return process;
}

}  // namespace

std::string InferenceJob::step_source() const {
    return plan_.config().measured ? "table" : flop_model_of(plan_.config().gpu);
}

AgentFactory InferenceJob::begin() const {
    return begin_serving(plan_);
}

bool InferenceJob::demand(const DemandSink& sink) const {
    plan_.estimate_demand(sink);
    return false;
}

void InferenceJob::add_figures(Json& summary, const JobOutcome& outcome) const {
    RequestFigures{plan_, outcome, duration_}.add_to(summary);
    summary["failed_requests"] = counts_.failed;
    summary["spread_requests"] = counts_.spread;
    summary["step_times"] = step_source();
    summary["kv_token_bytes"] = plan_.config().kv_layout().token_size().count();
    for (const ServingPool& pool : plan_.config().pools) {
        summary[pool.role == ServingPool::Role::decode ? "decode" : "prefill"] = {
            {"replicas", pool.replicas},
            {"gpus", pool.replicas * pool.gpus()},
            {"kv_tokens", pool.kv_blocks * kv_block_tokens}};
    }
}

std::vector<std::pair<std::string, std::string>> InferenceJob::findings(const JobOutcome& outcome) const {
    return RequestFigures{plan_, outcome, duration_}.findings();
}

std::map<std::string, std::string> InferenceJob::files(const JobOutcome& outcome) const {
    if (!outcome.serving) return {};
    std::string text =
        "request,arrival_s,prompt_tokens,output_tokens,cached_tokens,prefill_replica,decode_replica,first_"
        "step_s,"
        "first_token_s,finish_s,ttft_ms,tpot_ms,longest_tbt_ms,e2e_ms,queueing_ms,compute_ms,kv_transfer_ms,"
        "exchange_ms,"
        "kv_bytes,evictions\n";
    for (const RequestRecord& request : outcome.serving->requests) text += request_row(request);
    return {{"requests.csv", std::move(text)}};
}

void InferenceJob::timeline(const JobOutcome& outcome, const TimelineSink& sink) const {
    if (!outcome.serving) return;
    sink(replicas_timeline(plan_, *outcome.serving));
    sink(requests_timeline(header().name, outcome.serving->requests));
}

void InferenceJob::add_chart(Json& series, const JobOutcome& outcome, Time origin) const {
    constexpr std::size_t most_drawn = 1000;
    if (!outcome.serving) return;
    const std::vector<RequestRecord>& requests = outcome.serving->requests;
    const std::size_t stride = 1 + (std::max<std::size_t>(requests.size(), 1) - 1) / most_drawn;
    const auto milliseconds = [](Time time) { return std::round(to_microseconds(time)) / 1000; };
    Json rows = Json::array();
    for (std::size_t index = 0; index < requests.size(); index += stride) {
        const RequestRecord& request = requests[index];
        if (request.finish == never) continue;
        rows.push_back({request.id, milliseconds(request.arrival - origin), request.prompt, request.output,
                        milliseconds(request.first_token - request.arrival), milliseconds(request.queueing()),
                        milliseconds(request.compute), milliseconds(request.kv_transfer),
                        milliseconds(request.exchange)});
    }
    series["requests"].push_back({{"job", header().index}, {"stride", stride}, {"rows", std::move(rows)}});
}

}  // namespace pcclab
