#include "scenario/generated_workload.hpp"

#include <nlohmann/json.hpp>

#include "formats/simai_workload.hpp"
#include "scenario/jobs/model_keys.hpp"

namespace pcclab {

GeneratedWorkload generate_workload(const Value& job) {
    Scenario scenario;
    Section keys{&job, scenario.resolved, "", {}};
    if (!keys.has("model"))
        throw InputError({}, "there is no model", "give --model with a preset's name or a config.json");
    auto [model, workload] = read_model_workload(keys, scenario, 0);
    std::string text = simai_workload_text(workload);
    return {std::move(model), std::move(workload), std::move(text)};
}

nlohmann::ordered_json describe_workload(const GeneratedWorkload& generated) {
    const TrainingWorkload& workload = generated.workload;
    const ParallelPlan& plan = workload.plan;
    return {{"model", generated.model.name},
            {"parameters", generated.model.parameters()},
            {"gpus", plan.gpus},
            {"tp", plan.tp},
            {"pp", plan.pp},
            {"dp", plan.dp()},
            {"ep", plan.ep},
            {"microbatches", workload.microbatches},
            {"lines", workload.lines.size()},
            {"compute_times", workload.compute_source},
            {"compute_s", workload.compute_s()}};
}

}  // namespace pcclab
