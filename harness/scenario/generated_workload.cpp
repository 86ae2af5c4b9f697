#include "scenario/generated_workload.hpp"

#include "document/toml_text.hpp"
#include "formats/format_table.hpp"
#include "formats/simai_workload.hpp"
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

void save_workload(const GeneratedWorkload& generated, const fs::path& path) {
    if (fs::is_regular_file(path) && !fs::is_empty(path) && detect_format(path) != simai_workload_format)
        throw InputError({path}, "this file exists and is not a workload", "give -o another name");
    write_file(path, generated.text);
}

}  // namespace pcclab
