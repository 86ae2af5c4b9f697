// The job kinds that run DeepEP's dispatch or combine as its benchmarks do.
#include "scenario/jobs/exchange_job.hpp"

#include <fmt/core.h>

#include <numeric>

#include "document/if_known.hpp"
#include "scenario/jobs/program_keys.hpp"
#include "support/text.hpp"
#include "workload/exchange/token_routing.hpp"
#include "workload/program/benchmark_program.hpp"

namespace pcclab {
namespace {

class ExchangeJob final : public ProgramJob {
public:
    using ProgramJob::ProgramJob;

    void add_figures(Json& summary, const JobOutcome& outcome) const override {
        const Collective& collective = program().collectives().front();
        const ProgramLog::FinishedRuns runs =
            outcome.log ? outcome.log->runs_of(collective) : ProgramLog::FinishedRuns{};
        const bool finished = std::cmp_equal(runs.count, program().times_run(collective));
        const double seconds =
            finished ? to_seconds(runs.last_finish - runs.first_start) / static_cast<double>(runs.count) : 1;
        summary["mode"] = name_in(exchange_mode_names, collective.routing->exchange().mode);
        summary["ranks"] = collective.group->size();
        summary["iterations"] = program().times_run(collective);
        summary["exchange_us"] = if_known(finished, 1e6 * seconds);
        summary["bandwidth_GBps"] = if_known(finished, counted_bytes(collective) / 1e9 / seconds);
        add_collective_figures(summary, outcome);
    }

    void timeline(const JobOutcome& /*outcome*/, const TimelineSink& /*sink*/) const override {}

private:
    /// Returns a rank's mean bytes as DeepEP's benchmarks count them, with those that stay in its own GPU or
    /// server. The normal kernels' leave out the routing, and count a token once for each server, or for each
    /// GPU if there is one server.
    static double counted_bytes(const Collective& collective) {
        const ExpertExchange& exchange = collective.routing->exchange();
        const double choices = 1.0 * exchange.tokens * exchange.top_k;
        if (exchange.mode == ExchangeMode::low_latency)
            return choices * exchange.token_size(collective.operation).bits() / 8;
        double tokens = 0;
        for (std::uint32_t rank = 0; rank < collective.group->size(); ++rank) {
            const TokenRouting::Counts& counts = collective.routing->of_sender(rank);
            const std::vector<std::uint32_t>& sent =
                counts.to_server.size() > 1 ? counts.to_server : counts.to_rank;
            tokens = std::accumulate(sent.begin(), sent.end(), tokens);
        }
        return tokens / collective.group->size() * collective.size.bits() / 8 / choices;
    }
};

/// The defaults are those of DeepEP's benchmarks, whose normal kernels have a group of experts for each
/// server.
void read_groups(JobKeys& job, ExpertExchange& exchange) {
    constexpr std::uint32_t usual_top_groups = 4;
    const Communicator all{0, 0, job.hosts, job.scenario.topology(), {}};
    const auto servers = static_cast<std::uint32_t>(all.servers().size());
    exchange.groups = job.keys.get("groups", std::min(servers, exchange.experts), {1, exchange.experts});
    const std::uint32_t in_group = exchange.experts / exchange.groups;
    const std::uint32_t least = (exchange.top_k + in_group - 1) / in_group;
    const bool is_limited = exchange.mode == ExchangeMode::normal || job.keys.has("groups");
    exchange.top_groups = job.keys.get(
        "top_groups", std::min(exchange.groups, is_limited ? std::max(least, usual_top_groups) : UINT32_MAX),
        {1, exchange.groups});
    if (exchange.top_groups < std::min(least, exchange.groups)) {
        job.keys.fail("top_groups", fmt::format("leaves a token fewer than its {} experts", exchange.top_k),
                      fmt::format("write {} or more", std::min(least, exchange.groups)));
    }
}

}  // namespace

void check_exchange(const Section& keys, const ExpertExchange& exchange, std::uint32_t ranks) {
    constexpr double most_pairs = 1 << 22;
    constexpr double most_choices = 1 << 28;
    constexpr std::uint32_t most_top_k = 256;
    if (exchange.experts % ranks != 0) {
        keys.fail("experts",
                  fmt::format("is {}, which {} ranks cannot share equally", exchange.experts, ranks),
                  fmt::format("write {}", divide_up(exchange.experts, ranks) * ranks));
    }
    if (exchange.top_k > most_top_k || 1.0 * ranks * exchange.experts > most_pairs ||
        1.0 * ranks * exchange.tokens * exchange.top_k > most_choices) {
        keys.fail(
            "", "has too large an exchange",
            fmt::format("keep top_k to {}, ranks x experts to {:.0f}, and ranks x tokens x top_k to {:.0f}",
                        most_top_k, most_pairs, most_choices));
    }
}

std::unique_ptr<Job> read_exchange(JobKeys& job, Operation operation) {
    Section& keys = job.keys;
    const auto ranks = static_cast<std::uint32_t>(job.hosts.size());
    ExpertExchange exchange{.seed = job.random.next()};
    keys.choice("mode", exchange.mode, exchange_mode_names);
    const bool is_normal = exchange.mode == ExchangeMode::normal;
    exchange.tokens = keys.get("tokens", is_normal ? 4096U : 128U, {1, 1U << 20});
    exchange.hidden = keys.get<std::int64_t>("hidden", 7168, {1, 1'000'000});
    exchange.experts =
        keys.get("experts", static_cast<std::uint32_t>(divide_up(256, ranks)) * ranks, {1, 100'000});
    exchange.top_k = keys.get("top_k", std::min(8U, exchange.experts), {1, exchange.experts});
    check_exchange(keys, exchange, ranks);
    read_groups(job, exchange);
    exchange.popularity = read_skew(job, "skew", exchange.experts);
    if (operation == Operation::dispatch) keys.update("fp8", exchange.fp8);
    keys.update("channels", exchange.channels, {1, max_channels});

    const CollectiveBenchmark benchmark{.stages = {{operation, exchange.size(operation)}},
                                        .groupings = {CollectiveBenchmark::Groups{job.hosts}},
                                        .exchange = std::make_shared<const ExpertExchange>(exchange),
                                        .iterations = keys.get("iterations", 1U, iteration_counts)};
    CollectiveTuning tuning{.gpu = job.scenario.gpu};
    tuning.nccl.connections.priority = job.header.priority;
    return std::make_unique<ExchangeJob>(
        job.header, program_of(benchmark, {{job.header.index, tuning, *job.scenario.routes}, 1}, job.hosts));
}

}  // namespace pcclab
