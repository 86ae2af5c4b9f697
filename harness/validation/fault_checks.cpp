// What Barre's paper leaves open.
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

/// The scenario's own [expect] lines are the claim.
Judgement recovery(std::span<const Outcome> runs) {
    const Outcome& run = runs[0];
    const bool recovered =
        run["expect.0.passed"] == 1 && run["expect.1.passed"] == 1 && run["expect.2.passed"] == 1;
    return {{{"Barre recovers", "380 Gb/s, Jain 0.98, no pause",
              fmt::format("{:.1f} Gb/s, Jain {:.3f}, {} pauses", run["flows.goodput_gbps"], run["flows.jain"],
                          run["pfc.pauses"]),
              pass_if(recovered)}},
            {{"Goodput", "Gb/s", Plot::Axis::microseconds, {run.curve("goodput", "all flows")}},
             {"Queue", "KB", Plot::Axis::microseconds, {run.curve("queues", "receiver's port")}}}};
}

Judgement sharing(std::span<const Outcome> runs) {
    const Outcome& run = runs[0];
    const double barre = run["firmware.groups.0.flows.goodput_gbps"];
    const double dcqcn = run["firmware.groups.1.flows.goodput_gbps"];
    return {{{"the shared link stays full and does not pause", "380 Gb/s, no pause",
              fmt::format("{:.1f} Gb/s, {} pauses", barre + dcqcn, run["pfc.pauses"]),
              pass_if(barre + dcqcn >= 380 && run["pfc.pauses"] == 0),
              fmt::format(
                  "It is not shared equally: Barre's half of the flows get {:.0f} Gb/s, and DCQCN's {:.0f}.",
                  barre, dcqcn)}},
            {{"Rate of one flow",
              "Gb/s",
              Plot::Axis::microseconds,
              {run.curve("flow_goodput", "Barre", 0), run.curve("flow_goodput", "DCQCN", 2)}}}};
}

}  // namespace

std::vector<Check> fault_checks(const fs::path& traces) {
    std::vector<Check> checks;
    for (const std::string name :
         {"probe-loss", "cnp-storm", "ecn-off", "firmware-restart", "timestamp-wrap", "barre-with-dcqcn"}) {
        checks.push_back({"faults/" + name,
                          name == "cnp-storm",
                          {trial(traces / "faults" / (name + ".toml"))},
                          name == "barre-with-dcqcn" ? sharing : recovery});
    }
    return checks;
}

}  // namespace pcclab::validation
