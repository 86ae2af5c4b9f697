#include "experiment/runner/resumption.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "results/staged_folder.hpp"
#include "results/stored_run.hpp"
#include "scenario/branch.hpp"
#include "scenario/identity.hpp"
#include "scenario/keys.hpp"
#include "scenario/stored_scenario.hpp"
#include "support/error.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

RunPlan plan_new_run(const RunRequest& request) {
    RunPlan plan{load_scenario(request.scenario), std::nullopt, request.out};
    const Time limit = request.watched_from ? request.watched_from(plan.scenario) : never;
    const fs::path stored = request.out / "scenario.toml";
    if (request.watched_from && !has_changes(request.scenario)) {
        plan.source = {fs::path{request.scenario.file} / checkpoints_name, {}, limit};
    } else if (StagedFolder::is_unfinished(request.out) && fs::is_regular_file(stored) &&
               read_file(stored) == stored_text(plan.scenario)) {
        plan.source = {request.out / checkpoints_name, {}, limit};
    }
    return plan;
}

void check_result(const fs::path& result) {
    if (fs::is_regular_file(result / "scenario.toml")) return;
    throw InputError(
        {result}, "this is not the result of a run",
        "give --resume a run's folder. A sweep or another experiment goes on if its command is run again");
}

/// Returns the time of a branch, on the scenario's clock.
Time branch_time(const fs::path& result, const CheckpointFiles& files, const Scenario& original, Time at) {
    if (at == never && files.empty())
        throw InputError({result}, "this result has no checkpoint to branch at", "give the time with --at");
    const Time time = at == never ? files.rbegin()->first : at;
    if (StagedFolder::is_unfinished(result)) return time;
    const Time length = from_seconds(number_at(StoredRun::load(result).summary, "sim_time_s").value_or(0));
    if (time - original.origin() <= length) return time;
    throw InputError({"--at"}, "the run was over by then, so a branch would change nothing",
                     fmt::format("give a time before its end, {}", exact_text(length)));
}

}  // namespace

RunPlan plan_run(const RunRequest& request) {
    if (request.resume.empty()) {
        if (!request.at.empty())
            throw InputError({"--at"}, "this is a time in a stored run", "give --resume RESULT too");
        return plan_new_run(request);
    }
    if (!request.scenario.file.empty())
        throw InputError({request.scenario.file}, "--resume runs its result's own scenario",
                         "leave out one of the two");
    const fs::path result = request.resume;
    check_result(result);
    ScenarioRequest changes = request.scenario;
    changes.file = result;
    RunPlan plan{load_scenario({.file = result, .threads = changes.threads, .is_shared = changes.is_shared}),
                 CheckpointSource{result / checkpoints_name}, request.out};
    const Scenario& scenario = plan.scenario;
    if (!scenario.backend->simulates_packets) {
        throw InputError({result},
                         fmt::format("the {} back end keeps no checkpoints", scenario.backend->name),
                         "run the result again, without --resume");
    }
    const CheckpointFiles files = checkpoints_in(plan.source->folder);
    Time& limit = plan.source->limit;
    if (!request.at.empty())
        limit = scenario.origin() + Section::read<Time>(Value{request.at, {"--at"}}, "the time", any_time);

    if (has_changes(changes)) {
        // Options that only repeat what the result has make no branch.
        const std::string original = run_identity(scenario);
        const bool has_time = limit != never || !files.empty();
        const Time time = has_time ? branch_time(result, files, scenario, limit) : scenario.origin();
        Scenario branch = load_branch(changes, scenario, time);
        plan.is_branch = run_identity(branch) != original;
        if (plan.is_branch) {
            limit = branch_time(result, files, scenario, limit);
            branch.notes.push_back(
                fmt::format("the run branches at {}", exact_text(limit - scenario.origin())));
            plan.source->identity = original;
            plan.scenario = std::move(branch);
        }
    }
    // Tools that are given no time start wherever the run does.
    if (const Time from = request.watched_from ? request.watched_from(scenario) : Time{};
        from > scenario.origin())
        limit = std::min(limit, from);
    if (plan.out.empty() && !plan.is_branch && !request.watched_from && StagedFolder::is_unfinished(result))
        plan.out = result;
    if (files.upper_bound(limit) == files.begin())
        plan.scenario.notes.emplace_back(
            "the result has no checkpoint up to that time, so the run is repeated from its start");
    return plan;
}

}  // namespace pcclab
