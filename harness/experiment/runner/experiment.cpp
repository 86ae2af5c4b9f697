#include "experiment/runner/experiment.hpp"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <map>

#include "document/toml_text.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "runtime/fault.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "system/sha256.hpp"

namespace pcclab {
namespace {

using Outcome = Trial::Outcome;

std::FILE* open_marker(const fs::path& folder, const std::string& kind) {
    const fs::path marker = folder / (".pcclab-" + kind);
    if (fs::exists(folder) && !(fs::is_directory(folder) && (fs::is_empty(folder) || fs::exists(marker)))) {
        throw InputError({folder}, fmt::format("this exists and is not a folder of `pcclab {}`", kind),
                         "give --out a new folder, or move this one away");
    }
    if (!fs::exists(marker)) write_file(marker, "");
    return std::fopen(marker.c_str(), "r+e");
}

std::string content_id(const Scenario& scenario) {
    constexpr std::size_t digits = 20;
    std::string all = own_build_id() + '\n' + to_toml(scenario.resolved);
    for (const auto& [name, content] : scenario.files) all += '\n' + name + '\n' + sha256_of(content);
    return sha256_of(all).substr(0, digits);
}

std::string last_line(const fs::path& log) {
    const std::string text = fs::exists(log) ? read_file(log) : "";
    const std::string_view lines = trim(text);
    return printable(lines.substr(lines.rfind('\n') + 1));
}

}  // namespace

Experiment::Experiment(const fs::path& folder, const std::string& kind, std::unique_ptr<Launcher> launcher,
                       Listener listener)
    : folder_(fs::weakly_canonical(fs::absolute(folder))),
      lock_(open_marker(folder, kind), std::fclose),
      launcher_(std::move(launcher)),
      listener_(std::move(listener)) {
    if (!lock_) throw InputError({folder}, "cannot write here", "choose a place that you can write to");
    // Some cluster file systems have no locks, which is no reason to refuse them.
    if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw InputError({folder}, "another pcclab is working in this folder",
                         "wait for it, or give --out another");
    }
    launcher_->take_over(folder_);
    tidy();
}

void Experiment::prepare(Trial& trial) const {
    std::optional<Scenario> scenario;
    try {
        check_expectations(scenario.emplace(load_scenario(trial.request)));
    } catch (const InputError& error) {
        trial.outcome = Outcome::refused;
        trial.error = error.what();
    } catch (const cores::FirmwareFault& fault) {
        trial.outcome = Outcome::firmware_fault;
        trial.error = fault.what();
    }
    if (trial.outcome != Outcome::not_run) return;
    trial.id = content_id(*scenario);
    trial.runs_alone = scenario->backend == Backend::verbs;
    trial.reused = gather(trial);
    if (!trial.reused && !fs::exists(pending(trial.id))) stage(trial, *scenario);
}

/// Inputs may be large, and most runs have the same, so each is written once and linked.
void Experiment::stage(const Trial& trial, const Scenario& scenario) const {
    const fs::path place = pending(trial.id);
    write_file(place / "scenario.toml", to_toml(scenario.resolved));
    for (const auto& [name, content] : scenario.files) {
        const fs::path shared = pending("inputs") / sha256_of(content);
        if (!fs::exists(shared)) write_file(shared, content);
        fs::create_directories((place / name).parent_path());
        std::error_code no_links;
        fs::create_hard_link(shared, place / name, no_links);
        if (no_links) write_file(place / name, content);
    }
}

/// False if the folder has no whole result for it. A fault or a stall is one: it would only happen again.
bool Experiment::gather(Trial& trial) const {
    const fs::path file = result_of(trial) / "summary.json";
    if (!fs::exists(file)) return false;
    Json summary = Json::parse(read_file(file), nullptr, false);
    const std::string ending = summary.is_object() ? plain_text(summary["ending"]) : "null";
    if (ending == "null" || ending == "interrupted") return false;
    trial.outcome = Outcome::done;
    if (summary["completed"] != true) {
        trial.outcome = ending == "firmware-fault" ? Outcome::firmware_fault : Outcome::stalled;
        trial.error = plain_text(summary["message"]);
    }
    for (Json& line : summary["expect"]) {
        if (line["passed"] == true || trial.outcome != Outcome::done) continue;
        trial.outcome = Outcome::expectation_failed;
        trial.error = fmt::format("{} is {}, outside its [expect] line", plain_text(line["metric"]),
                                  plain_text(line["value"]));
    }
    trial.summary = std::move(summary);
    return true;
}

void Experiment::run(std::span<Trial> trials) {
    std::vector<Task> tasks;
    std::vector<std::vector<Trial*>> waiting;
    std::map<std::string, std::size_t> task_of;
    for (Trial& trial : trials) {
        if (trial.outcome != Outcome::not_run) {
            listener_.settled(trial);
        } else if (!trial.id.empty()) {
            const auto [entry, is_new] = task_of.try_emplace(trial.id, tasks.size());
            if (is_new) {
                // Runs side by side use the cores better than threads do.
                const std::string threads = std::to_string(std::max(1, trial.request.threads));
                tasks.push_back({{own_program(), "run", pending(trial.id) / "scenario.toml", "--out",
                                  result_of(trial), "--threads", threads},
                                 pending(trial.id) / "log"});
                waiting.emplace_back();
            }
            waiting[entry->second].push_back(&trial);
        }
    }
    run_tasks(tasks, std::ranges::any_of(trials, &Trial::runs_alone),
              [&](std::size_t task, const std::string& failure) {
                  for (Trial* trial : waiting[task]) {
                      if (!gather(*trial) && !interrupted()) {
                          trial->outcome = Outcome::lost;
                          trial->error = failure;
                      }
                      trial->reused = trial != waiting[task].front();
                      if (trial->outcome != Outcome::not_run) listener_.settled(*trial);
                  }
              });
}

void Experiment::run_tasks(std::span<const Task> tasks, bool alone,
                           const std::function<void(std::size_t, const std::string&)>& ended) {
    const auto explain = [&](std::size_t task, const std::string& how) {
        const std::string last_words = last_line(tasks[task].log);
        ended(task,
              fmt::format("it {}, and left no result{}", how, last_words.empty() ? "" : ": " + last_words));
    };
    const std::size_t together = alone ? 1 : tasks.size();
    for (std::size_t first = 0; first < tasks.size() && !interrupted(); first += together) {
        launcher_->run(tasks.subspan(first, together),
                       {[&](std::size_t task, const std::string& how) { explain(first + task, how); },
                        listener_.waiting});
    }
}

void Experiment::write(const fs::path& name, std::string_view content) const {
    replace_file(folder_ / name, content);
}

void Experiment::tidy() const {
    // After an interrupt, jobs on other machines may still be at work.
    if (interrupted()) return;
    std::error_code ignored;
    fs::remove_all(pending(), ignored);
    for (const fs::path& place : {folder_, folder_ / "runs"}) {
        for (const fs::directory_entry& entry : fs::directory_iterator{place, ignored}) {
            if (entry.path().filename().string().starts_with(".pcclab-partial-"))
                fs::remove_all(entry, ignored);
        }
    }
}

fs::path default_experiment_folder(const std::string& name, const std::vector<std::string>& words) {
    return fs::path{"results"} / (folder_name(name) + '-' + sha256_of(join(words, "\n")).substr(0, 6));
}

}  // namespace pcclab
