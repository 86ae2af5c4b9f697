#include "backend/packet/packet_row.hpp"

#include <nlohmann/json.hpp>

#include "backend/packet/packet_backend.hpp"
#include "results/findings.hpp"
#include "results/flow_figures.hpp"

namespace pcclab {
namespace {

void complete_packet_summary(Json& summary, const Scenario& scenario, const RunRecord& record) {
    add_firmware_groups(summary, scenario, record);
    for (const Finding& finding : findings_of_packets(scenario, record)) add_finding(summary, finding);
}

}  // namespace

Backend packet_row() {
    return {.name = "packet",
            .description = "every packet, under firmware",
            .run = [](const Scenario& scenario,
                      const RunOptions& options) { return run_packets(scenario, options); },
            .simulates_packets = true,
            .complete_summary = complete_packet_summary};
}

}  // namespace pcclab
