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
#include "system/output_file.hpp"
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

/// Allows only keys that cannot name a file, so that no setting reaches past the workbench's folders.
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
        catalog_.refresh();
        return {{"scenarios", catalog_.scenarios()}, {"firmware", catalog_.firmware()}};
    }
    if (request == "results") return list();
    if (request == "describe") return describe(body);
    if (request == "run") return start(body);
    if (request == "view") return view(body);
    if (request != "cancel")
        throw InputError({}, "there is no request " + in_quotes(request), "load the page again");
    if (StartedRun* run = find_run(body.value("name", ""))) {
        run->is_cancelled = true;
        run->child->interrupt();
    }
    return Json::object();
}

std::string Workbench::result_file(const fs::path& name) {
    const std::lock_guard lock{mutex_};
    const auto is_served = [](const fs::path& file) {
        return file.filename() == "report.html" || file.extension() == ".csv";
    };
    // The rule holds for the file that is opened, which a link or a NUL would make another than the one
    // named.
    if (is_served(name) && name.native().find('\0') == std::string::npos) {
        if (const fs::path file = catalog_.result_file(name); is_served(file)) {
            return file.extension() == ".csv" ? read_file(file)
                                              : with_folder(read_file(file), folder_of(name.parent_path()));
        }
    }
    throw InputError({}, "only reports and tables are served", "open the folder for the rest");
}

void Workbench::close() {
    const std::lock_guard lock{mutex_};
    for (StartedRun& run : runs_) run.child->interrupt();
    const auto deadline = std::chrono::steady_clock::now() + 5s;
    for (StartedRun& run : runs_) {
        while (!run.child->status() && std::chrono::steady_clock::now() < deadline)
            std::this_thread::sleep_for(10ms);
        // A run that failed leaves the folder that was claimed for it empty.
        std::error_code not_empty;
        fs::remove(catalog_.results_folder() / run.name, not_empty);
    }
}

ScenarioRequest Workbench::request_from(const Json& body) const {
    ScenarioRequest request{.file = one_of(body, "scenario", catalog_.scenarios())};
    if (!body.value("firmware", "").empty()) request.firmware = one_of(body, "firmware", catalog_.firmware());
    request.settings = body.value("set", std::vector<std::string>{});
    std::ranges::for_each(request.settings, check_setting);
    return request;
}

Workbench::StartedRun* Workbench::find_run(const std::string& name) {
    const auto found = std::ranges::find(runs_, name, &StartedRun::name);
    return found == runs_.end() ? nullptr : &*found;
}

bool Workbench::has_result(const std::string& name) const {
    return fs::exists(catalog_.results_folder() / name / "summary.json");
}

/// The path is as a command takes it from the working folder.
fs::path Workbench::folder_of(const std::string& name) const {
    const fs::path folder = (catalog_.results_folder() / name).lexically_normal();
    return folder.native().starts_with('-') ? "." / folder : folder;
}

/// A run that fails leaves its empty folder, and one that succeeds a result. With neither, it was deleted.
void Workbench::forget_deleted() {
    runs_.remove_if([&](StartedRun& run) {
        const std::optional<int> status = run.child->status();
        return status && !has_result(run.name) && (status == 0 || !fs::exists(folder_of(run.name)));
    });
}

/// Says how a run ended that left no result.
Json Workbench::failure_of(StartedRun& run) {
    constexpr int signalled = 128;
    if (run.is_cancelled)
        return {{"outcome", "interrupted"}, {"error", "It was cancelled before it had recorded anything."}};
    const int status = run.child->wait();
    const std::string log = printable(read_file(run.scratch.path() / "log"));
    if (status > signalled)
        return {{"outcome", "crashed"},
                {"error",
                 fmt::format("Signal {} ended it, and it left no result.\n{}", status - signalled, log)}};
    return {{"outcome", "failed"},
            {"error", fmt::format("It ended with status {}, and left no result.\n{}", status, log)}};
}

/// Lists the runs that are under way or have failed, and then the results.
Json Workbench::list() {
    forget_deleted();
    Json all = Json::array();
    for (StartedRun& run : runs_) {
        // The status is read first, so that a run which ends meanwhile is not taken for one that failed.
        const bool has_ended = run.child->status().has_value();
        if (has_result(run.name)) continue;
        Json entry{{"name", run.name}, {"kind", has_ended ? "failed" : "running"}};
        if (has_ended) entry.update(failure_of(run));
        all.insert(all.begin(), entry);
    }
    for (const Json& result : catalog_.results()) {
        if (std::none_of(all.begin(), all.end(),
                         [&](const Json& run) { return run["name"] == result["name"]; }))
            all.push_back(result);
    }
    return all;
}

Json Workbench::describe(const Json& body) const {
    const Scenario scenario = load_scenario(request_from(body));
    Json json{{"firmware", scenario.firmware[0]->file().name},
              {"parameters", parameters_json(scenario)},
              {"notes", scenario.notes},
              {"warnings", scenario.warnings}};
    std::vector<std::string> jobs;
    for (const auto& job : scenario.jobs) jobs.push_back(job->header().name);
    json["about"] = fmt::format("{}, {}; {}", counted(scenario.topology().hosts, "GPU"),
                                counted(scenario.topology().bought_switches(), "switch"), join(jobs, ", "));
    return json;
}

Json Workbench::start(const Json& body) {
    const std::size_t most_running = std::max<std::size_t>(4, usable_cores());
    if (static_cast<std::size_t>(std::ranges::count_if(
            runs_, [](StartedRun& run) { return !run.child->status(); })) >= most_running) {
        throw InputError({}, fmt::format("{} runs are under way", most_running),
                         "wait for one, or cancel it");
    }
    const ScenarioRequest request = request_from(body);
    const Scenario scenario = load_scenario(request);
    check_expectations(scenario);
    const std::string stem = folder_name(scenario.name + '-' + scenario.firmware[0]->file().name);
    // The new run may take the name of one that was deleted.
    forget_deleted();
    const std::string name = claim_folder(catalog_.results_folder() / stem).filename();

    // The run joins the list only once its process has started.
    std::list<StartedRun> fresh(1);
    StartedRun& run = fresh.front();
    std::vector<std::string> words = run_words(request);
    run.name = name;
    const std::string command = shell_line(words);
    run.remarks = {{"command", command}, {"notes", scenario.notes}, {"warnings", scenario.warnings}};
    words[0] = own_program();
    words.insert(words.end(), {"--out", fs::absolute(catalog_.results_folder() / name), "--live",
                               run.scratch.path() / "live.json"});
    run.child.emplace(words, ChildProcessOptions::logged_to(run.scratch.path() / "log"));
    runs_.splice(runs_.end(), fresh);
    return {{"name", name}, {"command", command}};
}

/// Returns the report's data for the finished runs, and `live` for the others.
Json Workbench::view(const Json& body) {
    const auto names = body.value("names", std::vector<std::string>{});
    if (names.size() > most_shown)
        throw InputError({}, "these are too many runs to lay over one another",
                         fmt::format("keep to {}", most_shown));
    std::vector<StoredRun> finished;
    std::vector<std::string> folders;
    Json live = Json::array();
    Json commands = Json::object();
    Json remarks = Json::object();
    for (const std::string& name : names) {
        StartedRun* run = find_run(name);
        const std::string folder = folder_of(name);
        // The command that started the run would read the sources as they are now.
        commands[name] = shell_line(run_words({.file = folder}));
        remarks[name] = run != nullptr ? run->remarks : Json::object();
        if (run == nullptr || has_result(name)) {
            finished.push_back(catalog_.load_run(name));
            folders.push_back(folder);
            remarks[name]["log"] = catalog_.firmware_log(name);
        } else if (!run->child->status() && fs::exists(run->scratch.path() / "live.json")) {
            live.push_back({{"label", name},
                            {"folder", folder},
                            {"series", read_json(run->scratch.path() / "live.json")}});
        }
    }
    return {{"report", finished.empty() ? Json{} : report_data(finished, folders)},
            {"live", std::move(live)},
            {"commands", std::move(commands)},
            {"remarks", std::move(remarks)}};
}

}  // namespace pcclab
