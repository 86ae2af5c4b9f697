#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "scenario/generated_workload.hpp"
#include "support/text.hpp"
#include "system/output_file.hpp"

namespace pcclab {
namespace {

struct GenerateOptions {
    bool json = false;
    std::string out;
    /// The other options are kept as the keys of a training job.
    Value job;
};

int generate_command(const GenerateOptions& options) {
    const GeneratedWorkload generated = generate_workload(options.job);
    const auto& [model, workload, text] = generated;
    for (const std::string& remark : workload.remarks) say("warning", remark);
    const ParallelPlan& plan = workload.plan;
    const std::string about = fmt::format(
        "{}, {:.1f} billion parameters, on {} (TP {}, PP {}, DP {}, EP {}{}) with {}; compute times are {}",
        model.name, model.parameters() / 1e9, counted(plan.gpus, "GPU"), plan.tp, plan.pp, plan.dp(), plan.ep,
        plan.is_folded() ? fmt::format(", CP {}, expert TP {}", plan.cp, plan.etp()) : "",
        counted(workload.microbatches, "micro-batch"), describe_compute_source(workload.compute_source));
    if (!options.out.empty()) write_output(options.out, text);
    if (options.json) {
        Json json = describe_workload(generated);
        json[options.out.empty() ? "text" : "file"] = options.out.empty() ? text : options.out;
        fmt::print("{}", to_text(json));
    } else if (options.out.empty()) {
        say("note", about);
        fmt::print("{}", text);
    } else {
        fmt::print("{}: {}\n", printable(options.out), printable(about));
    }
    return exit_status::done;
}

void declare(const Command& command, GenerateOptions& options) {
    const auto add = [&](const std::string& names, const char* type, const std::string& about) {
        const std::string flag = names.substr(0, names.find(','));
        std::string key = flag.substr(2);
        std::ranges::replace(key, '-', '_');
        const auto take = [&options, flag, key](const std::string& text) {
            options.job.put(
                key, text == "true" || text == "false" ? Value{text == "true", {flag}} : Value{text, {flag}});
        };
        return command.option(names.c_str(), take, type, about);
    };
    add("--model,MODEL", "NAME|FILE",
        "A Hugging Face config.json, a shape in { }, or one of " + join(names_in(model_presets()), ", "))
        .input();
    add("--gpus", "N", "The job's size, in place of --dp");
    add("--tp", "N", "Tensor parallelism (1)");
    add("--pp", "N", "Pipeline stages (1)");
    add("--dp", "N", "Data parallelism (as --ep)");
    add("--ep", "N", "Expert parallelism, which is carved out of DP (1)");
    add("--expert-tp", "N", "The experts' own tensor parallelism (as --tp)");
    add("--cp", "N", "Context parallelism (1)");
    add("--global-batch", "N", "Sequences in an iteration, in place of --microbatches");
    add("--microbatches", "N", "Micro-batches in an iteration (twice the stages)");
    add("--micro-batch", "N", "Sequences in a micro-batch (1)");
    add("--sequence", "N", "Tokens in a sequence (the model's usual)");
    add("--sequence-parallel", "BOOL", "Split the sequence over the TP group (true)");
    add("--recompute", "NAME", "One of " + join(names_in(recompute_names), ", ") + " (none)");
    add("--fp8", "BOOL", "Run the matrices in FP8, and send their inputs in it (false)");
    add("--dispatch", "NAME", "How tokens reach their experts: alltoall or deepep (alltoall)");
    add("--mtp", "BOOL", "Train the modules for multi-token prediction (false)");
    add("--schedule", "NAME", "One of " + join(names_in(schedule_names), ", "));
    add("--chunks", "N", "Chunks of a stage, for the interleaved schedule (2)");
    add("--gpu", "NAME", "Compute times from the FLOP and bandwidth model of this GPU (h100)");
    add("--efficiency", "SHARE", "The share of that GPU's peak that its matrices reach (0.5)");
    add("--profile", "FILE", "Compute times from an AIOB profile instead").input();
    add("--layer-time", "TIME", "Or a fixed forward time for each layer, such as 2ms");
    command.option("-o,--out", options.out, "FILE", "The file to write; by default standard output");
}

}  // namespace

void add_workload_commands(const Command& program) {
    program.group("workload", "Training workloads")
        .add("generate", "Write a SimAI workload from a model's shape, with no GPU", generate_command,
             declare);
}

}  // namespace pcclab
