// What Barre's paper leaves open.
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

CheckResult recovery(Runs runs) {
    const FiguresBySeed& run = runs[0];
    return {settled_floors("afterwards Barre's flows", run),
            {{"Goodput", "Gb/s", Axis::microseconds, {run.curve("goodput", "all flows")}},
             {"Queue", "KB", Axis::microseconds, {run.curve("queues", "receiver's port")}}}};
}

CheckResult threading(Runs runs) {
    const FiguresBySeed& run = runs[0];
    const double total = run.least(goodput);
    const double pauses = run.most("pfc.pauses");
    const double barre = run["firmware.groups.0.flows.goodput_gbps"];
    return {{within("the shared link stays full", "floor", fmt::format("{:.1f} Gb/s", total), total,
                    {380, 392.2}),
             within("it is never paused", "floor", fmt::format("{} pauses", pauses), pauses, {0, 0}),
             {"goodput of Barre's half of the flows", "none", fmt::format("{:.0f} Gb/s", barre), barre,
              Verdict::measured,
              fmt::format("DCQCN's half gets {:.0f} Gb/s.", run["firmware.groups.1.flows.goodput_gbps"])}},
            {{"Rate of one flow",
              "Gb/s",
              Axis::microseconds,
              {run.curve("flow_goodput", "Barre", 0), run.curve("flow_goodput", "DCQCN", 2)}}}};
}

}  // namespace

std::vector<Check> fault_checks(const fs::path& traces) {
    std::vector<Check> checks;
    for (const std::string name :
         {"probe-loss", "cnp-storm", "ecn-off", "firmware-restart", "timestamp-wrap", "barre-with-dcqcn"}) {
        checks.push_back({"faults/" + name,
                          name == "cnp-storm",
                          {on_seeds(marking_seeds, traces / "faults" / (name + ".toml"))},
                          name == "barre-with-dcqcn" ? threading : recovery});
    }
    return checks;
}

}  // namespace pcclab::validation
