#include "workbench/workbench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "document/toml_text.hpp"
#include "experiment/runner/experiment_run.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "scenario/parameters.hpp"
#include "support/text.hpp"
#include "system/shell.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_shown = 8;

std::string one_of(const Json& body, const char* what, const std::vector<std::string>& offered) {
    std::string choice = body.value(what, "");
    if (std::ranges::count(offered, choice) != 0) return choice;
    throw InputError({}, fmt::format("the {} {} is not among those offered", what, in_quotes(choice)),
                     "load the page again");
}

/// No key that names a file, and so none that reaches past the workbench's folders.
void check_setting(const std::string& setting) {
    const std::string key{trim(setting.substr(0, setting.find('=')))};
    const auto starts = [&](std::string_view prefix) { return key.starts_with(prefix); };
    const auto ends = [&](std::string_view part) { return key.ends_with(part); };
    const bool is_safe =
        std::ranges::any_of(std::array{"nic.", "switch.", "firmware.params."}, starts) ||
        (starts("job.") &&
         std::ranges::any_of(
             std::array{".size", ".flows", ".senders", ".load", ".iterations", ".qps", ".channels"}, ends)) ||
        key == "seed" || key == "duration" || key == "measure_from" || key == "backend";
    if (is_safe && setting.find('\0') == std::string::npos) return;
    throw InputError({in_quotes(setting)}, "the workbench does not set this key",
                     "it takes seed, duration, measure_from, backend, nic.*, switch.*, firmware.params.* and "
                     "a job's size and counts; edit the scenario for the rest");
}

Json parameters_json(const Scenario& scenario) {
    Json all = Json::array();
    for (const cores::Parameter& parameter : scenario.firmware[0]->algorithm().parameters) {
        const std::string key = std::string{parameter_prefix} + parameter.description.name;
        if (!parameter.writable || parameter.min >= parameter.max ||
            find_parameter(scenario, key) != &parameter)
            continue;
        all.push_back({{"name", parameter.description.name},
                       {"description", parameter.description.text},
                       {"unit", parameter.description.unit},
                       {"min", parameter.min},
                       {"max", parameter.max},
                       {"value", parameter_word(parameter, *find_setting(scenario, key), key)}});
    }
    return all;
}

}  // namespace

Json Workbench::answer(std::string_view request, const Json& body) {
    const std::lock_guard lock{mutex_};
    if (request == "catalog") {
        library_.refresh();
        return {{"scenarios", library_.scenarios()}, {"firmware", library_.firmware()}};
    }
    if (request == "results") return list();
    if (request == "describe") return describe(body);
    if (request == "run") return start(body);
    if (request == "view") return view(body);
    if (request != "cancel")
        throw InputError({}, "there is no request " + in_quotes(request), "load the page again");
    if (Job* job = find_job(body.value("name", ""))) job->child->interrupt();
    return Json::object();
}

std::string Workbench::result_file(const fs::path& name) {
    const std::lock_guard lock{mutex_};
    if (name.filename() == "report.html" || name.extension() == ".csv")
        return read_file(library_.result_file(name));
    throw InputError({}, "only reports and tables are served", "open the folder for the rest");
}

void Workbench::close() {
    const std::lock_guard lock{mutex_};
    for (Job& job : jobs_) job.child->interrupt();
    const auto deadline = std::chrono::steady_clock::now() + 5s;
    for (Job& job : jobs_) {
        while (!job.child->status() && std::chrono::steady_clock::now() < deadline)
            std::this_thread::sleep_for(10ms);
    }
}

ScenarioRequest Workbench::request_from(const Json& body) const {
    ScenarioRequest request{.file = one_of(body, "scenario", library_.scenarios())};
    if (!body.value("firmware", "").empty()) request.firmware = one_of(body, "firmware", library_.firmware());
    request.settings = body.value("set", std::vector<std::string>{});
    std::ranges::for_each(request.settings, check_setting);
    return request;
}

Workbench::Job* Workbench::find_job(const std::string& name) {
    const auto found = std::ranges::find(jobs_, name, &Job::name);
    return found == jobs_.end() ? nullptr : &*found;
}

/// Jobs that have no result, yet or at all, come first.
Json Workbench::list() {
    Json all = Json::array();
    for (Job& job : jobs_) {
        // In this order, so that a job which ends meanwhile is not taken for one that failed.
        const bool has_ended = job.child->status().has_value();
        if (fs::exists(library_.results_folder() / job.name)) continue;
        Json entry{{"name", job.name}, {"kind", has_ended ? "failed" : "running"}};
        if (has_ended)
            entry["error"] = fmt::format("It ended with status {}. {}", *job.child->status(),
                                         printable(read_file(job.scratch.path() / "log")));
        all.insert(all.begin(), entry);
    }
    for (const Json& result : library_.results()) {
        if (std::none_of(all.begin(), all.end(),
                         [&](const Json& job) { return job["name"] == result["name"]; }))
            all.push_back(result);
    }
    return all;
}

Json Workbench::describe(const Json& body) const {
    const Scenario scenario = load_scenario(request_from(body));
    Json json{{"firmware", scenario.firmware[0]->file().name},
              {"parameters", parameters_json(scenario)},
              {"warnings", scenario.warnings}};
    std::vector<std::string> jobs;
    for (const auto& job : scenario.jobs) jobs.push_back(job->header().name);
    json["about"] = fmt::format("{}, {}; {}", counted(scenario.topology().hosts, "GPU"),
                                counted(scenario.topology().boxes(), "switch"), join(jobs, ", "));
    return json;
}

Json Workbench::start(const Json& body) {
    const std::size_t most_running = std::max<std::size_t>(4, usable_cores());
    if (static_cast<std::size_t>(
            std::ranges::count_if(jobs_, [](Job& job) { return !job.child->status(); })) >= most_running) {
        throw InputError({}, fmt::format("{} runs are under way", most_running),
                         "wait for one, or cancel it");
    }
    const ScenarioRequest request = request_from(body);
    const Scenario scenario = load_scenario(request);
    check_expectations(scenario);
    const std::string stem = folder_name(scenario.name + '-' + scenario.firmware[0]->file().name);
    std::string name = stem;
    for (int copy = 2; find_job(name) != nullptr || fs::exists(library_.results_folder() / name); ++copy)
        name = fmt::format("{}-{}", stem, copy);

    // It joins the others only once it has its process.
    std::list<Job> fresh(1);
    Job& job = fresh.front();
    std::vector<std::string> words = run_words(request);
    job.name = name;
    job.command = shell_line(words);
    words[0] = own_program();
    words.insert(words.end(), {"--out", fs::absolute(library_.results_folder() / name), "--live",
                               job.scratch.path() / "live.json"});
    job.child.emplace(words, ChildProcessOptions::logged_to(job.scratch.path() / "log"));
    jobs_.splice(jobs_.end(), fresh);
    return {{"name", name}, {"command", job.command}};
}

/// The report's data for the finished runs, and `live` for the others.
Json Workbench::view(const Json& body) {
    const auto names = body.value("names", std::vector<std::string>{});
    if (names.size() > most_shown)
        throw InputError({}, "these are too many runs to lay over one another",
                         fmt::format("keep to {}", most_shown));
    std::vector<StoredRun> finished;
    Json live = Json::array();
    Json commands = Json::object();
    for (const std::string& name : names) {
        const Job* job = find_job(name);
        commands[name] =
            job != nullptr
                ? job->command
                : shell_line(run_words({.file = (library_.results_folder() / name).lexically_normal()}));
        if (job == nullptr || fs::exists(library_.results_folder() / name)) {
            finished.push_back(library_.load_run(name));
        } else if (fs::exists(job->scratch.path() / "live.json")) {
            live.push_back({{"label", name}, {"series", read_json(job->scratch.path() / "live.json")}});
        }
    }
    return {{"report", finished.empty() ? Json{} : report_data(finished)},
            {"live", std::move(live)},
            {"commands", std::move(commands)}};
}

}  // namespace pcclab
