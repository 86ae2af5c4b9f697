#include "scenario/jobs/model_keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/models/model_config.hpp"
#include "formats/simai/aiob.hpp"
#include "scenario/jobs/exchange_job.hpp"
#include "scenario/jobs/program_keys.hpp"
#include "scenario/jobs/shape_keys.hpp"
#include "support/text.hpp"
#include "system/input_file.hpp"
#include "workload/training/gpu_memory.hpp"

namespace pcclab {
namespace {

ParallelPlan read_degrees(Section& keys, ParallelPlan plan, std::uint32_t available) {
    const std::uint64_t per_stage = plan.gpus / plan.pp;
    const std::uint32_t stages = plan.pp;
    keys.update("tp", plan.tp, gpu_counts);
    keys.update("pp", plan.pp, gpu_counts);
    keys.update("ep", plan.ep, gpu_counts);
    const std::uint64_t replica =
        std::min<std::uint64_t>(std::uint64_t{plan.tp} * plan.cp * plan.pp, UINT32_MAX);
    const std::optional<std::uint32_t> dp = keys.find("dp", gpu_counts);
    std::uint64_t gpus = plan.gpus == 0 ? (available == 0 ? plan.least_gpus() : available)
                                        : (plan.pp == stages ? plan.gpus : per_stage * plan.pp);
    if (dp) gpus = replica * *dp;
    if (gpus > fabric::max_hosts && !keys.has("gpus"))
        keys.fail("", fmt::format("comes to {} GPUs", gpus), fmt::format("keep to {}", fabric::max_hosts));
    plan.gpus = keys.get("gpus", static_cast<std::uint32_t>(gpus), gpu_counts);
    if (dp && plan.gpus != gpus) {
        keys.fail("gpus",
                  fmt::format("is not TP {}{} x PP {} x DP {}", plan.tp,
                              plan.cp != 1 ? fmt::format(" x CP {}", plan.cp) : "", plan.pp, *dp),
                  "give gpus or dp, and not both");
    }
    return plan;
}

void check_degrees(const Section& keys, const ParallelPlan& plan, const Origin& origin) {
    if (plan.gpus != 0 && plan.gpus % plan.least_gpus() == 0) return;
    const auto given = std::ranges::find_if(
        keys.members(), [](const Value& key) { return key.key == "gpus" || key.key.size() == 2; });
    throw InputError(given != keys.members().end() ? given->origin : origin,
                     fmt::format("{} does not divide {} GPUs", plan.misfit(), plan.gpus),
                     fmt::format("use a multiple of {} GPUs", plan.least_gpus()));
}

void read_prediction(Section& keys, TransformerModel& model) {
    const std::optional<bool> is_trained = keys.find<bool>("mtp");
    if (model.prediction_modules != 0 && !is_trained && row_named(model_presets(), model.name) == nullptr) {
        model.remarks.push_back(fmt::format(
            "the model's {} for multi-token prediction will not be trained; set mtp to true or false",
            counted(model.prediction_modules, "module")));
    }
    if (!is_trained.value_or(false)) return;
    if (model.prediction_modules == 0)
        keys.fail("mtp", "is true, and the model has no modules for multi-token prediction", "remove it");
    model.train_prediction_modules();
    if (model.layers.size() > most_model_layers)
        keys.fail("mtp", "makes over " + with_commas(most_model_layers) + " layers", "remove it");
}

ComputeTimes read_profile(Section& keys, Scenario& scenario, const TransformerModel& model) {
    if (model.count(ModelLayer::Mixer::recurrent) != 0) {
        keys.fail("profile", fmt::format("has no times for the model's {} layers", model.recurrence.name),
                  "give gpu or layer_time instead");
    }
    ComputeTimes times = read_aiob_profile(input_file(keys, "profile", scenario));
    if (model.experts != 0 && model.count(ModelLayer::FeedForward::mlp) != 0)
        times.remarks.emplace_back(
            "the profile has one MLP, whose time both the dense and the expert layers take");
    return times;
}

ComputeTimes read_times(Section& keys, Scenario& scenario, const TransformerModel& model,
                        const TrainingRun& run) {
    if (int{keys.has("profile")} + int{keys.has("layer_time")} + int{keys.has("gpu")} > 1) {
        keys.fail(keys.has("profile") ? "profile" : "layer_time",
                  "and another source of compute times are both given",
                  "keep one of gpu, profile and layer_time");
    }
    if (keys.has("efficiency") && (keys.has("profile") || keys.has("layer_time")))
        keys.fail("efficiency", "has no effect on times that profile or layer_time gives", "remove it");
    if (keys.has("profile")) return read_profile(keys, scenario, model);
    if (const auto layer = keys.find<Time>("layer_time", {2ns, 1000s}))
        return {.layer = *layer, .source = "fixed"};
    const Gpu& gpu = read_job_gpu(keys, scenario);
    if (run.fp8 && !gpu.has_fp8())
        keys.fail("fp8", fmt::format("is true, and the {} has no FP8", upper_case(gpu.name)), "remove it");
    return estimate_times(model, run, gpu, keys.get("efficiency", 0.5, {0.01, 1}));
}

/// Megatron gives the experts the attention's degree unless it is told another. Where that cannot fit the
/// GPUs, they get the greatest that does.
ParallelPlan read_model_plan(Section& keys, const TransformerModel& model, std::uint32_t available,
                             std::vector<std::string>& remarks) {
    ParallelPlan plan{.cp = keys.get("cp", 1U, gpu_counts),
                      .expert_tp = keys.find("expert_tp", gpu_counts).value_or(0)};
    if (model.experts == 0) refuse_keys(keys, {"expert_tp"}, "there are no expert layers");
    if (plan.cp != 1 && model.count(ModelLayer::Mixer::recurrent) != 0)
        keys.fail("cp", fmt::format("cannot split the model's {} layers", model.recurrence.name),
                  "leave it at 1");
    plan = read_degrees(keys, plan, available);
    for (ParallelPlan fewer = plan; model.experts != 0 && plan.expert_tp == 0 &&
                                    plan.gpus % plan.least_gpus() != 0 && fewer.etp() > 1;) {
        fewer.expert_tp = fewer.etp() - 1;
        if (plan.tp % fewer.expert_tp != 0 || plan.gpus % fewer.least_gpus() != 0) continue;
        remarks.push_back(
            fmt::format("its experts have TP {}, since {} does not divide {} GPUs; set expert_tp to say so",
                        fewer.expert_tp, plan.misfit(), plan.gpus));
        plan = fewer;
    }
    check_degrees(keys, plan, keys.origin());
    return plan;
}

void read_methods(Section& keys, const TransformerModel& model, TrainingRun& run) {
    keys.update("sequence_parallel", run.sequence_parallel);
    run.recompute = read_recompute(keys, Recompute::none);
    keys.update("fp8", run.fp8);
    keys.choice("dispatch", run.uses_deepep, {{false, "alltoall"}, {true, "deepep"}});
    if (run.uses_deepep && model.experts == 0) refuse_keys(keys, {"dispatch"}, "there are no expert layers");
}

/// A job whose times are given names no GPU, unless its topology does.
std::optional<std::string> memory_remark(Section& keys, const Scenario& scenario, const MemoryNeed& need) {
    const Gpu* gpu =
        keys.has("profile") || keys.has("layer_time") ? scenario.gpu : &read_job_gpu(keys, scenario);
    if (gpu == nullptr || need.total() <= gpu->capacity.bits() / 8) return std::nullopt;
    constexpr double gibibyte = 0x1p30;
    return fmt::format(
        "the plan does not fit the memory of the {}, which has {:.0f} GiB: a GPU of stage {} needs about "
        "{:.0f} GiB "
        "for parameters and the optimiser, and {:.0f} GiB for activations; {}",
        upper_case(gpu->name), gpu->capacity.bits() / 8 / gibibyte, need.stage, need.parameters / gibibyte,
        need.activations / gibibyte,
        need.parameters > need.activations ? "raise tp, pp or ep"
                                           : R"(set recompute = "full", or raise tp or cp)");
}

void check_fit(const Section& keys, const TransformerModel& model, const TrainingRun& run) {
    const ParallelPlan& plan = run.plan;
    if (model.heads % plan.tp != 0)
        keys.fail("tp", fmt::format("does not divide the model's {} heads", model.heads), "choose a divisor");
    if (run.sequence % plan.cp != 0)
        keys.fail("cp", fmt::format("does not divide the sequence of {}", run.sequence), "choose a divisor");
    const std::int64_t layers = std::ssize(model.layers);
    if (plan.pp > layers)
        keys.fail("pp", fmt::format("is more than the model's {} layers", layers), "use fewer stages");
    if (std::max<std::int64_t>(model.experts, 1) % plan.ep != 0) {
        keys.fail("ep", fmt::format("does not divide the model's {}", counted(model.experts, "expert")),
                  model.experts == 0 ? "leave it at 1" : "choose a divisor");
    }
    constexpr std::int64_t most_layer_passes = 100'000;
    if (divide_up(layers, plan.pp) * run.microbatches > most_layer_passes) {
        keys.fail("microbatches",
                  "times the layers of a stage come to over " + with_commas(most_layer_passes),
                  "use fewer, or more stages");
    }
    const double routed =
        2.0 *
        static_cast<double>(run.micro_batch * run.sequence * std::max(model.hidden, model.expert_width)) *
        static_cast<double>(std::max<std::int64_t>(model.top_k, 1));
    if (std::max(routed, 4 * model.parameters()) > static_cast<double>(largest_transfer.count())) {
        keys.fail("model", "has tensors larger than " + exact_text(largest_transfer),
                  "check its shape, the sequence and the micro-batch");
    }
}

}  // namespace

TransformerModel read_model(Section& keys, Scenario& scenario) {
    if (const Value* given = keys.take("model"); given != nullptr && given->as<Value::Table>() != nullptr)
        return read_shape(keys.table("model"));
    const std::string name = keys.need<std::string>("model", R"(model = "llama-7b")");
    if (const TransformerModel* preset = find_preset(name)) return *preset;
    if (!is_input_file(path_named(keys, "model"))) {
        keys.fail("model", fmt::format("is {}, which is neither a preset nor a config.json", in_quotes(name)),
                  suggest(name, names_in(model_presets())));
    }
    return read_model_config(input_file(keys, "model", scenario));
}

ParallelPlan read_plan(Section& keys, ParallelPlan plan, std::uint32_t available, const Origin& origin) {
    plan = read_degrees(keys, plan, available);
    check_degrees(keys, plan, origin);
    return plan;
}

Recompute read_recompute(Section& keys, Recompute recompute) {
    const Value* given = keys.take("recompute");
    if (given != nullptr && given->as<bool>() != nullptr)
        return *keys.find<bool>("recompute") ? Recompute::full : Recompute::none;
    keys.choice("recompute", recompute, recompute_names);
    return recompute;
}

void read_pipeline(Section& keys, Pipeline& pipeline, std::optional<Schedule> schedule, std::uint32_t chunks,
                   const Origin& origin, std::vector<std::string>& remarks) {
    const std::uint32_t given = keys.find<std::uint32_t>("chunks", {1, 1024}).value_or(chunks);
    pipeline.schedule = schedule.value_or(given > 1 ? Schedule::interleaved : Schedule::one_f_one_b);
    keys.choice("schedule", pipeline.schedule, schedule_names);
    // Chunks go with interleaving alone, so that a sweep over schedules can keep them.
    pipeline.chunks = pipeline.schedule != Schedule::interleaved ? 1 : (given != 0 ? given : 2);
    // A key that has no effect is reported with all others, so this is for the chunks of a file.
    if (given > 1 && pipeline.chunks == 1 && !keys.has("chunks")) {
        remarks.push_back(
            fmt::format("its {} chunks have no effect, since its schedule is {} and not interleaved", given,
                        name_of(pipeline.schedule)));
    }
    keys.update("microbatches", pipeline.microbatches, {1, 100'000});
    if (const std::string needs = pipeline.unmet_requirement(); !needs.empty()) {
        throw InputError(
            keys.has("schedule") ? keys.origin("schedule") : origin,
            fmt::format("{} cannot run {} on {}", name_of(pipeline.schedule),
                        counted(pipeline.microbatches, "micro-batch"), counted(pipeline.stages, "stage")),
            "give it " + needs);
    }
}

void check_chunks(const Section& keys, std::uint32_t layers, std::uint32_t chunks, const Origin& origin) {
    if (layers >= chunks) return;
    throw InputError(
        keys.has("chunks") ? keys.origin("chunks") : origin,
        fmt::format("a stage of {} cannot be cut into {} chunks", counted(layers, "layer"), chunks),
        "use fewer chunks, or more layers");
}

ModelWorkload read_model_workload(Section& keys, Scenario& scenario, std::uint32_t available) {
    TransformerModel model = read_model(keys, scenario);
    read_prediction(keys, model);
    std::vector<std::string> remarks = model.remarks;
    TrainingRun run{read_model_plan(keys, model, available, remarks)};
    run.sequence = keys.get<std::int64_t>("sequence", model.sequence, {1, 1 << 24});
    run.micro_batch = keys.get<std::int64_t>("micro_batch", 1, {1, 1 << 16});
    read_methods(keys, model, run);
    Pipeline pipeline{.stages = run.plan.pp, .microbatches = 2 * run.plan.pp};
    if (const auto batch = keys.find<std::int64_t>("global_batch", {1, INT32_MAX})) {
        const std::int64_t each = run.micro_batch * run.plan.dp();
        if (*batch % each != 0)
            keys.fail(
                "global_batch",
                fmt::format("is not a multiple of micro-batch {} x DP {}", run.micro_batch, run.plan.dp()),
                fmt::format("write {}", divide_up(*batch, each) * each));
        pipeline.microbatches = static_cast<std::uint32_t>(*batch / each);
        if (const auto given = keys.find<std::uint32_t>("microbatches", {1, 100'000});
            given && *given != pipeline.microbatches) {
            keys.fail("microbatches",
                      fmt::format("is {}, and global_batch makes {}", *given, pipeline.microbatches),
                      "keep one of them");
        }
    }
    read_pipeline(keys, pipeline, std::nullopt, 0, keys.origin(), remarks);
    run.microbatches = pipeline.microbatches;
    run.chunks = pipeline.chunks;
    check_fit(keys, model, run);

    const ComputeTimes times = read_times(keys, scenario, model, run);
    remarks.insert(remarks.end(), times.remarks.begin(), times.remarks.end());
    TrainingWorkload workload = generate_workload(model, run, times);
    workload.schedule = pipeline.schedule;
    workload.chunks = pipeline.chunks;
    if (workload.deepep) check_exchange(keys, *workload.deepep, run.plan.ep);
    if (auto remark = memory_remark(keys, scenario, most_memory_needed(model, run, pipeline, workload)))
        remarks.push_back(std::move(*remark));
    workload.remarks = std::move(remarks);
    return {std::move(model), std::move(workload)};
}

}  // namespace pcclab
