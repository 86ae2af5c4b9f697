#include "scenario/generated_workload.hpp"

#include <nlohmann/json.hpp>

#include "document/toml_text.hpp"
#include "formats/simai/simai_workload.hpp"
#include "scenario/jobs/model_keys.hpp"
#include "support/text.hpp"

namespace pcclab {

GeneratedWorkload generate_workload(Value job) {
    if (const Value* given = job.find("model"); given != nullptr && given->as<std::string>() != nullptr) {
        const std::string text{trim(*given->as<std::string>())};
        if (text.starts_with('{'))
            job.put("model", *parse_toml("model = " + text, given->origin.source).find("model"));
    }
    Scenario scenario;
    scenario.gpus.assign(known_gpus().begin(), known_gpus().end());
    Section keys{&job, scenario.resolved, "", {}};
    if (!keys.has("model"))
        throw InputError({}, "there is no model", "give --model with a preset's name or a config.json");
    auto [model, workload] = read_model_workload(keys, scenario, 0);
    const std::uint32_t least =
        workload.stage_layers.empty() ? workload.layers_per_stage : std::ranges::min(workload.stage_layers);
    check_chunks(keys, least, workload.chunks, keys.origin());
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
            {"cp", plan.cp},
            {"expert_tp", plan.etp()},
            {"microbatches", workload.microbatches},
            {"lines", workload.lines.size()},
            {"compute_times", workload.compute_source},
            {"compute_s", workload.compute_s()}};
}

}  // namespace pcclab
