#include "backend/hybrid/hybrid_row.hpp"

#include <fmt/core.h>

#include "backend/hybrid/coordinator.hpp"
#include "backend/packet/packet_backend.hpp"
#include "backend/packet/packet_row.hpp"
#include "results/figures.hpp"
#include "results/findings.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

RunRecord run_hybrid(const Scenario& scenario, const RunOptions& options) {
    return run_packets(scenario, options, [](Deployment& deployment) {
        return std::make_unique<HybridCoordinator>(deployment);
    });
}

std::string account_of(const HybridRecord& hybrid) {
    if (hybrid.packet_share == 1)
        return "Nothing settled or repeated, so every byte went as packets, as on the packet back end.";
    const std::string audit =
        hybrid.audit_error ? fmt::format("{} on packets missed what was predicted by {:.1f}% on average",
                                         counted(hybrid.audits, "audit"), 100 * *hybrid.audit_error)
                           : "The run ended before any audit";
    return fmt::format(
        "{:.1f}% of the bytes went as packets. The rest were in {} drawn from earlier ones and {}. {}. "
        "Queues, pauses and counters are scaled from the packets, and peaks are the packets' own. No "
        "firmware ran for the rest, so it cannot show a firmware fault or a rare stall: use --backend packet "
        "for those.",
        100 * hybrid.packet_share, counted(hybrid.repeats, "collective"),
        counted(hybrid.steady_spans, "steady span"), audit);
}

void complete_hybrid_summary(Json& summary, const Scenario& scenario, const RunRecord& record) {
    const HybridRecord& hybrid = record.hybrid;
    summary["hybrid"] = {{"packet_share", hybrid.packet_share},
                         {"audit_error", or_null(hybrid.audit_error)},
                         {"audits", hybrid.audits},
                         {"repeats", hybrid.repeats},
                         {"steady_spans", hybrid.steady_spans}};
    add_finding(summary, {"hybrid", account_of(hybrid)});
    packet_row().complete_summary(summary, scenario, record);
}

bool writes_hpcc_logs(const Scenario& scenario) {
    return !scenario.hpcc.pfc.empty() || !scenario.hpcc.qlen.empty();
}

}  // namespace

Backend hybrid_row() {
    return {
        .name = "hybrid",
        .description = "packets and firmware where the outcome is open, and bulk elsewhere",
        .run = run_hybrid,
        .simulates_packets = true,
        .skips_packets = true,
        .unmodelled = {{"",
                        writes_hpcc_logs,
                        {"HPCC's files of pauses and queue lengths show only the spans that went as packets",
                         "use --backend packet for whole ones"}}},
        .complete_summary = complete_hybrid_summary};
}

}  // namespace pcclab
