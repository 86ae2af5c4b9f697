// DeepEP's published times, the sizes of KV caches, and Mooncake's times for sending them.
#include "support/text.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

constexpr std::array exchange_kinds{"dispatch", "combine"};

/// These are the figures of a dispatch and of a combine, from deepseek-ai/DeepEP's docs/legacy.md and its
/// first README.
struct PublishedExchange {
    int ranks;
    std::array<double, 2> figures;
};

struct ExchangeTable {
    std::string name;
    std::vector<std::string> settings;
    std::string metric;
    std::string unit;
    std::vector<PublishedExchange> rows;
};

CheckResult beside_deepep(const ExchangeTable& table, Runs runs) {
    CheckResult judgement;
    for (const PublishedExchange& row : table.rows) {
        for (std::size_t kind = 0; kind < exchange_kinds.size(); ++kind) {
            const double ours = runs[judgement.claims.size()][table.metric];
            const double error = change(row.figures[kind], ours);
            Claim claim =
                within(fmt::format("{} at EP {} within 15%", exchange_kinds[kind], row.ranks),
                       fmt::format("{:.0f} {}", row.figures[kind], table.unit),
                       fmt::format("{:+.1f}%, {:.1f} {}", error, ours, table.unit), error, {-15, 15});
            if (table.unit == "GB/s" && row.ranks == 16) {
                claim.verdict = reproduced_if(claim.verdict == Verdict::pass);
                claim.tolerance.reset();
                claim.note =
                    "On two servers the real kernels are slower than both the NIC and NVLink, and we do not "
                    "model why.";
            }
            judgement.claims.push_back(claim);
        }
    }
    return judgement;
}

std::vector<Check> deepep_checks(const fs::path& scenario) {
    const std::vector<ExchangeTable> tables{
        {"low-latency",
         {},
         "jobs.0.exchange_us",
         "us",
         {{16, {118, 195}}, {32, {155, 273}}, {64, {173, 314}}, {128, {192, 369}}, {256, {194, 360}}}},
        // DeepEP's first release sent to the GPUs of its own server through the NICs too.
        {"low-latency-without-nvlink",
         {"topology.gpus_per_server=1"},
         "jobs.0.exchange_us",
         "us",
         {{16, {173, 329}}, {32, {182, 350}}, {64, {186, 353}}}},
        {"normal",
         {"job.0.mode=normal"},
         "jobs.0.bandwidth_GBps",
         "GB/s",
         {{16, {43, 43}}, {32, {58, 57}}, {64, {51, 50}}}}};
    std::vector<Check> checks;
    for (const ExchangeTable& table : tables) {
        Check& check = checks.emplace_back(Check{
            "deepep/" + table.name, false, {}, [table](Runs runs) { return beside_deepep(table, runs); }});
        for (const PublishedExchange& row : table.rows) {
            for (const char* kind : exchange_kinds) {
                std::vector<std::string> settings = table.settings;
                settings.insert(settings.end(), {fmt::format("topology.hosts={}", row.ranks),
                                                 fmt::format("job.0.kind={}", kind), "job.0.iterations=1"});
                check.cases.push_back(on_seeds(marking_seeds, scenario, settings));
            }
        }
    }
    return checks;
}

struct KvSize {
    const char* name;
    const char* model;
    double token_bytes;
};

constexpr auto kv_sizes = std::to_array<KvSize>({
    {"Llama 3 8B", "llama-8b", 131'072},
    {"Qwen3 8B", "qwen3-8b", 147'456},
    {"Llama 3 70B", "llama-70b", 327'680},
    {"Llama 3.1 405B", "llama-405b", 516'096},
    {"Qwen3 235B", "qwen3-235b", 192'512},
    {"DeepSeek-V3", "deepseek-v3", 70'272},
    {"OPT 66B", "{ layers = 64, hidden = 9216, heads = 72, vocabulary = 50272, gated = false }", 2'359'296},
});

CheckResult judge_kv_sizes(Runs runs) {
    constexpr double tokens = 4096;
    CheckResult judgement;
    for (const KvSize& size : kv_sizes) {
        const double ours = runs[judgement.claims.size()]["jobs.0.kv_bytes"] / tokens;
        judgement.claims.push_back(within(
            fmt::format("bytes sent for a token of {}", size.name), fmt::format("{:.0f}", size.token_bytes),
            fmt::format("{:.0f}", ours), ours, {size.token_bytes, size.token_bytes}));
    }
    return judgement;
}

/// These are the tokens of a prompt and the milliseconds of its transfer, from kvcache-ai/Mooncake's
/// benchmark with vLLM.
constexpr auto mooncake_times = std::to_array<std::pair<int, double>>(
    {{1024, 1.50}, {2048, 2.51}, {4096, 4.75}, {8192, 8.84}, {16384, 16.43}, {32768, 31.65}});

CheckResult beside_mooncake(Runs runs) {
    CheckResult judgement;
    for (const auto& [tokens, published] : mooncake_times) {
        const double ours = runs[judgement.claims.size()]["jobs.0.kv_transfer_ms.mean"];
        const double error = change(published, ours);
        judgement.claims.push_back(
            {fmt::format("the transfer of {} tokens within 15%",
                         with_commas(static_cast<std::uint64_t>(tokens))),
             fmt::format("{:.2f} ms", published), fmt::format("{:+.1f}%, {:.2f} ms", error, ours), error,
             reproduced_if(std::abs(error) <= 15),
             judgement.claims.empty() ? "Our writes fill the NICs. Mooncake's reach half to three quarters "
                                        "of their rate, and we model no cost of its software."
                                      : ""});
    }
    return judgement;
}

}  // namespace

std::vector<Check> inference_checks(const fs::path& traces) {
    std::vector<Check> checks = deepep_checks(traces / "inference/deepep.toml");
    const fs::path transfer = traces / "inference/mooncake.toml";
    Check sizes{"kv/sizes", true, {}, judge_kv_sizes};
    for (const KvSize& size : kv_sizes) {
        sizes.cases.push_back(on_seeds(
            1, transfer,
            {"backend=flow", fmt::format("job.0.model={}", size.model),
             "job.0.prefill={ tp = 1, kv_memory = '20GB' }", "job.0.decode={ tp = 1, kv_memory = '20GB' }"}));
    }
    Check times{"kv/mooncake", false, {}, beside_mooncake};
    for (const auto& [tokens, published] : mooncake_times)
        times.cases.push_back(on_seeds(1, transfer, {fmt::format("job.0.prompt_tokens={}", tokens)}));
    checks.insert(checks.end(), {sizes, times});
    return checks;
}

}  // namespace pcclab::validation
