#include "experiment/runner/experiment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <map>

#include "backend/packet/memory_estimate.hpp"
#include "experiment/runner/exit_status.hpp"
#include "experiment/runner/run_stamp.hpp"
#include "results/summary.hpp"
#include "runtime/fault.hpp"
#include "scenario/stored_scenario.hpp"
#include "support/text.hpp"
#include "system/checksum_list.hpp"
#include "system/memory.hpp"
#include "system/output_file.hpp"
#include "system/process.hpp"
#include "system/sha256.hpp"

namespace pcclab {
namespace {

/// Inputs may be large and most runs have the same ones, so each is written once, as `shared`, and linked.
void link_input(const fs::path& shared, const fs::path& place, std::string_view content) {
    if (!fs::exists(shared)) write_file(shared, content);
    fs::create_directories(place.parent_path());
    std::error_code no_links;
    fs::create_hard_link(shared, place, no_links);
    if (no_links) write_file(place, content);
}

std::string read_log(const fs::path& log) {
    return fs::exists(log) ? printable(trim(read_file(log))) : "";
}

/// Moves away whatever has taken the place of a run's whole result, and returns what to tell the user.
std::optional<std::string> move_other_result(const ResultFiles& result) {
    if (result.detail != ResultDetail::whole || !fs::is_directory(result.place) ||
        fs::is_empty(result.place) || is_stamped_result(result.place))
        return std::nullopt;
    const fs::path aside = claim_folder(result.place.string() + "-other");
    fs::rename(result.place, aside);
    return printable(
        fmt::format("warning: {} is not the result that this experiment made, so it is moved to {} and the "
                    "run is made again",
                    result.place.string(), aside.filename().string()));
}

}  // namespace

Experiment::Experiment(ExperimentFolder folder, std::unique_ptr<Launcher> launcher, std::size_t planned_runs,
                       Listener listener)
    : folder_(std::move(folder)),
      launcher_(std::move(launcher)),
      listener_(std::move(listener)),
      counts_{.planned = planned_runs},
      has_results_(folder_.is_resumed()),
      lacks_checksums_(fs::exists(folder_.path() / "report.html") &&
                       !fs::exists(folder_.path() / output_list_name)) {
    launcher_->take_over(folder_.path(), listener_.say);
    remove_leftovers();
}

void Experiment::prepare(ExperimentRun& run) const {
    std::optional<Scenario> scenario;
    try {
        check_expectations(scenario.emplace(load_scenario(run.request)));
    } catch (const InputError& error) {
        run.outcome = RunOutcome::refused;
        run.error = error.what();
    } catch (const cores::FirmwareFault& fault) {
        run.outcome = RunOutcome::firmware_fault;
        run.error = fault.what();
    }
    if (run.outcome == RunOutcome::not_run) look_up_or_copy(run, *scenario, 0);
}

ExperimentRun Experiment::prepare(const Scenario& scenario, ResultDetail detail, std::size_t repeat) const {
    ExperimentRun run{{.threads = static_cast<int>(scenario.threads)}, {}};
    run.detail = detail;
    look_up_or_copy(run, scenario, repeat);
    if (!run.reused && launcher_->is_local()) runs_that_fit(scenario, available_memory());
    return run;
}

void Experiment::look_up_or_copy(ExperimentRun& run, const Scenario& scenario, std::size_t repeat) const {
    constexpr std::size_t id_digits = 20;
    const bool runs_alone = scenario.backend->uses_real_nics;
    FileHashes hashes = hashes_of(scenario);
    const std::string identity = fmt::format("{} {} {}", run_identity(scenario, hashes),
                                             name_in(result_details, run.detail), runs_alone ? repeat : 0);
    run.id = sha256_of(identity).substr(0, id_digits);
    run.scenario_name = scenario.name;
    if (const auto warning = move_other_result(result_of(run))) listener_.say(*warning);
    run.reused = read_result(run);
    if (run.reused) return;

    run.weight = estimated_packets(scenario);
    // On real NICs, runs at the same time would disturb each other.
    run.most_at_once = runs_alone ? 1 : SIZE_MAX;
    try {
        if (launcher_->is_local())
            run.most_at_once = runs_that_fit(scenario, available_memory(), run.most_at_once);
    } catch (const InputError&) {
        // Not even one such run fits. Its worker says so, and the other runs go on.
    }
    if (fs::exists(pending(run.id))) return;
    write_file(pending(run.id) / "scenario.toml", stored_text(scenario));
    for (const auto& [name, content] : scenario.files)
        link_input(pending("inputs") / hashes[name], pending(run.id) / name, content);
}

/// Returns false if the folder has no finished result for the run. A fault or a stall counts as finished,
/// since it would only happen again.
bool Experiment::read_result(ExperimentRun& run) const {
    const fs::path file = result_of(run).summary();
    if (!fs::exists(file) || (run.detail == ResultDetail::whole && !is_stamped_result(result_of(run).place)))
        return false;
    Json summary = json_from(read_file(file));
    const std::string ending = summary.is_object() ? plain_text(summary["ending"]) : "null";
    if (ending == "null" || ending == "interrupted") return false;
    run.outcome = RunOutcome::done;
    if (summary["completed"] != true) {
        run.outcome = ending == "firmware-fault" ? RunOutcome::firmware_fault : RunOutcome::stalled;
        run.error = plain_text(summary["message"]);
    }
    for (Json& line : summary["expect"]) {
        if (line["passed"] == true || run.outcome != RunOutcome::done) continue;
        run.outcome = RunOutcome::expectation_failed;
        run.error = fmt::format("{} is {}, outside its [expect] line", plain_text(line["metric"]),
                                plain_text(line["value"]));
    }
    run.summary = std::move(summary);
    return true;
}

void Experiment::run(std::span<ExperimentRun> runs) {
    // Each group of runs with the same id becomes one task.
    std::vector<std::vector<ExperimentRun*>> groups;
    std::map<std::string, std::size_t> group_of;
    for (ExperimentRun& run : runs) {
        if (run.outcome != RunOutcome::not_run) {
            count(run);
        } else if (!run.id.empty()) {
            const auto [entry, is_new] = group_of.try_emplace(run.id, groups.size());
            if (is_new) groups.emplace_back();
            groups[entry->second].push_back(&run);
        }
    }
    if (groups.empty()) return;

    std::size_t most_at_once = groups.size();
    std::vector<double> weights;
    for (const std::vector<ExperimentRun*>& alike : groups) {
        most_at_once = std::min(most_at_once, alike[0]->most_at_once);
        weights.push_back(alike[0]->weight);
    }
    batch_.emplace(std::move(weights));
    made_before_batch_ = counts_.made;
    std::vector<LaunchTask> tasks;
    const std::size_t most_threads = launcher_->threads_for_each(most_at_once);
    for (const std::vector<ExperimentRun*>& alike : groups)
        tasks.push_back(task_for(*alike[0], tasks.size(), most_threads));
    launch(tasks, most_at_once, [&](std::size_t task, const std::string& failure) {
        batch_->set(task, 1);
        take_result(groups[task], failure);
        const std::string printed = read_log(tasks[task].log);
        if (!printed.empty() && groups[task][0]->outcome != RunOutcome::lost) listener_.say(printed);
    });
    batch_.reset();
}

bool Experiment::run_all(std::span<ExperimentRun> runs) {
    run(runs);
    if (interrupted()) return false;
    const auto lost = std::ranges::find(runs, RunOutcome::lost, &ExperimentRun::outcome);
    if (lost == runs.end()) return true;
    throw InputError({lost->scenario_name}, "a run failed: " + lost->error,
                     "if that gives no reason, the system may have run out of memory");
}

LaunchTask Experiment::task_for(const ExperimentRun& run, std::size_t index, std::size_t most_threads) const {
    const WorkerOrder order{pending(run.id) / "scenario.toml", result_of(run), run.request.threads,
                            most_threads};
    const auto in_fork = [this, order, index] {
        try {
            work_on(order, [&](double done) { batch_->set(index, done); });
            return exit_status::done;
        } catch (const std::exception&) {
            const CommandError error = current_error();
            fmt::print(stderr, "error: {}\n", error.message);
            return error.status;
        }
    };
    return {order.command(), pending(run.id) / "log", in_fork};
}

void Experiment::take_result(std::span<ExperimentRun* const> alike, const std::string& failure) {
    for (ExperimentRun* run : alike) {
        if (read_result(*run)) {
            has_results_ = true;
        } else if (!interrupted()) {
            run->outcome = RunOutcome::lost;
            run->error = failure;
        }
        run->reused = run != alike.front();
        if (run->outcome != RunOutcome::not_run) count(*run);
    }
}

void Experiment::count(const ExperimentRun& run) {
    ++(run.reused ? counts_.reused : counts_.made);
    counts_.failed += std::size_t{!run.completed()};
    if (!run.reused) counts_.cpu_s += number_at(run.summary, "host.cpu_s").value_or(0);
    listener_.ended(run);
}

void Experiment::run_tasks(std::span<const LaunchTask> tasks, bool alone, const TaskEnded& ended) {
    if (!tasks.empty()) launch(tasks, alone ? 1 : tasks.size(), ended);
}

void Experiment::launch(std::span<const LaunchTask> tasks, std::size_t most_at_once, const TaskEnded& ended) {
    assert(most_at_once > 0 && "some task can run");
    const auto explain = [&](std::size_t task, const std::string& how) {
        const std::string log = read_log(tasks[task].log);
        ended(task, fmt::format("it {}, and left no result{}", how,
                                log.empty() ? "" : ": " + log.substr(log.rfind('\n') + 1)));
    };
    const auto waiting = [&](std::size_t active) {
        counts_.active = active;
        listener_.waiting();
    };
    if (!interrupted()) launcher_->run(tasks, most_at_once, {explain, waiting});
}

double Experiment::share_done() const {
    const double made = batch_ ? static_cast<double>(made_before_batch_) +
                                     static_cast<double>(batch_->size()) * batch_->done()
                               : static_cast<double>(counts_.made);
    const std::size_t to_make = std::max(counts_.planned, counts_.ended() + 1) - counts_.reused;
    return std::min(1.0, made / static_cast<double>(to_make));
}

fs::path Experiment::output_folder() const {
    const fs::path document = folder() / (folder_.kind() + ".json");
    if (!interrupted() || !fs::exists(document)) return folder();
    const Json earlier = json_from(read_output(document));
    return earlier.is_object() && !earlier.value("completed", true) ? folder() : folder() / "interrupted";
}

bool Experiment::is_own(const fs::path& file) const {
    if (may_replace(file)) return true;
    // A folder of format 1 lists no checksums, and its report was the last file to be written.
    return lacks_checksums_ && fs::is_regular_file(file) && !is_changed_since(file, folder() / "report.html");
}

fs::path Experiment::write(const fs::path& name, std::string_view content) const {
    fs::path file = output_folder() / name;
    if (is_own(file)) {
        replace_output(file, content);
        return file;
    }
    fs::path place = write_output_or_beside(file, content);
    if (place != file) {
        listener_.say(printable(fmt::format("warning: {} has been changed, so it stays; the new one is {}",
                                            file.string(), place.filename().string())));
    }
    return place;
}

void Experiment::remove(const fs::path& name) const {
    if (const fs::path file = output_folder() / name; is_own(file)) fs::remove(file);
}

Experiment::FinalFiles Experiment::finish(Json document, const std::string& csv, const std::string& page) {
    if (!interrupted()) counts_.planned = counts_.ended();
    document["completed"] = !interrupted();
    document["folder"] = folder().string();
    FinalFiles files{to_text(document), write(folder_.kind() + ".csv", csv)};
    write(folder_.kind() + ".json", files.json);
    files.report = write("report.html", page);
    remove_leftovers();
    return files;
}

bool Experiment::finish_temporary(bool is_done) {
    // After an interrupt, tasks on other machines may still write their results.
    const bool stays = !is_done && (has_results_ || (interrupted() && !launcher_->is_local()));
    if (!stays) folder_.remove();
    return stays;
}

/// Removes the copies of scenarios, and whatever killed processes left half written.
void Experiment::remove_leftovers() const {
    // After an interrupt, tasks on other machines may still be at work.
    if (interrupted()) return;
    std::error_code ignored;
    fs::remove_all(pending(), ignored);
    for (const fs::path& place : {folder(), folder() / "runs"}) {
        for (const fs::directory_entry& entry : fs::directory_iterator{place, ignored}) {
            if (entry.path().filename().string().starts_with(staging_name)) fs::remove_all(entry, ignored);
        }
    }
}

}  // namespace pcclab
