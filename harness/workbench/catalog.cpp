#include "workbench/catalog.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <functional>
#include <map>

#include "experiment/runner/exit_status.hpp"
#include "formats/fabrics/hpcc_config.hpp"
#include "formats/format_table.hpp"
#include "results/cells.hpp"
#include "scenario/ready.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

// The search is bounded, because the folder may be a whole home directory.
constexpr int deepest = 3;
constexpr std::size_t most_entries = 20'000, most_results = 500;
constexpr Bytes largest_looked_into = 1_MB;

/// Returns "run", "sweep" and so on, or nothing for a folder that is not a result.
std::string result_kind(const fs::path& folder) {
    std::error_code unreadable;
    if (!fs::exists(folder / "report.html", unreadable)) return {};
    for (const char* kind : {"summary", "compare", "sweep", "tune", "search", "validation"}) {
        if (fs::exists(folder / (std::string{kind} + ".json")))
            return kind == std::string_view{"summary"} ? "run" : kind;
    }
    return {};
}

/// Visits files and folders, but no link and nothing hidden. `visit` says whether to go into a folder.
void walk(const fs::path& root, const std::function<bool(const fs::directory_entry&)>& visit) {
    std::error_code unreadable;
    fs::recursive_directory_iterator entry{root, fs::directory_options::skip_permission_denied, unreadable};
    for (std::size_t count = 0; entry != fs::end(entry) && count < most_entries;
         entry.increment(unreadable), ++count) {
        const bool is_hidden =
            entry->path().filename().string().starts_with('.') || entry->is_symlink(unreadable);
        if (is_hidden || !visit(*entry) || entry.depth() == deepest) entry.disable_recursion_pending();
    }
}

bool holds(const fs::path& file, std::string_view word) {
    return read_text(file, largest_looked_into).find(word) != std::string::npos;
}

/// The extension is not enough, because a firmware's preset is TOML too.
bool is_scenario(const fs::path& file) {
    if (file.extension() == ".toml") return holds(file, "topology");
    return file.extension() == ".txt" && holds(file, "TOPOLOGY_FILE") &&
           detect_format(file) == hpcc_config_format;
}

/// Spells a path so that it is taken for neither an option nor a built-in firmware.
std::string as_argument(const fs::path& path) {
    const std::string text = path.lexically_normal();
    return text.starts_with('-') || builtin_preset(text) ? "./" + text : text;
}

}  // namespace

WorkbenchCatalog::WorkbenchCatalog(fs::path folder, fs::path results)
    : folder_(std::move(folder)), results_(std::move(results)) {
    if (!fs::is_directory(folder_))
        throw InputError({folder_}, "this is not a folder",
                         "name the one that holds your scenarios and firmware");
    fs::create_directories(results_);
    refresh();
}

void WorkbenchCatalog::refresh() {
    scenarios_.clear();
    std::vector<std::string> found;
    std::map<fs::path, std::vector<fs::path>> handlers;
    walk(folder_, [&](const fs::directory_entry& entry) {
        const fs::path& path = entry.path();
        if (entry.is_directory()) {
            std::error_code unreadable;
            return result_kind(path).empty() && !fs::equivalent(path, results_, unreadable) &&
                   !fs::exists(path / "CMakeCache.txt", unreadable);
        }
        try {
            if (!entry.is_regular_file()) return false;
            if (is_scenario(path)) scenarios_.push_back(as_argument(path));
            if (path.extension() == ".elf") found.push_back(as_argument(path));
            if (path.extension() == ".c" && holds(path, "void doca_pcc_dev_user_algo("))
                handlers[path.parent_path()].push_back(path);
        } catch (const InputError&) {
            // What cannot be read is not offered.
        }
        return false;
    });
    for (const auto& [folder, files] : handlers) {
        const bool is_one_firmware = files.size() == 1 && !fs::equivalent(folder, folder_);
        for (const fs::path& file : files) found.push_back(as_argument(is_one_firmware ? folder : file));
    }
    std::ranges::sort(scenarios_);
    std::ranges::sort(found);
    add_ready_scenarios();
    firmware_ = builtin_firmware_names();
    firmware_.insert(firmware_.end(), found.begin(), found.end());
}

void WorkbenchCatalog::add_ready_scenarios() {
    for (const ReadyScenario& ready : ready_scenarios()) {
        // When pcclab's own tree is served, the scenario's file is listed already.
        const bool is_listed = std::ranges::count(scenarios_, as_argument(folder_ / ready.files[0])) != 0;
        if (!is_listed && names_ready_scenario(ready.name)) scenarios_.push_back(ready.name);
    }
}

Json WorkbenchCatalog::outcome_of(const std::string& name) const {
    try {
        const StoredRun run{.summary = read_json(result_file(fs::path{name} / "summary.json"))};
        const Conclusion conclusion = conclude({&run, 1});
        std::vector<std::string> errors;
        for (const auto& [kind, text] : conclusion.messages) {
            if (kind != "warning") errors.push_back(text);
        }
        const std::string completion = conclusion.status == exit_status::done ? "done" : "expectation-failed";
        Json json{{"outcome",
                   run.summary.at("completed") == true ? completion : cells::text_at(run.summary, "ending")},
                  {"time_s", run.summary.at("sim_time_s")}};
        if (!errors.empty()) json["error"] = join(errors, "\n");
        return json;
    } catch (const std::exception&) {
        return {{"outcome", "damaged"}, {"error", current_error().message}};
    }
}

Json WorkbenchCatalog::results() {
    Json::array_t all;
    walk(results_, [&](const fs::directory_entry& entry) {
        if (!entry.is_directory()) return false;
        const std::string kind = result_kind(entry);
        if (kind.empty()) return true;
        std::error_code deleted;
        const auto written =
            std::chrono::file_clock::to_sys(fs::last_write_time(entry.path() / "report.html", deleted));
        if (deleted) return false;
        all.push_back({{"name", entry.path().lexically_relative(results_).string()},
                       {"kind", kind},
                       {"written", std::chrono::duration<double>(written.time_since_epoch()).count()}});
        return kind == "compare";
    });
    std::ranges::sort(all, std::greater{},
                      [](const Json& result) { return result["written"].get<double>(); });
    all.resize(std::min(all.size(), most_results));
    std::map<std::string, Json> before = std::exchange(listed_, {});
    for (Json& result : all) {
        if (result["kind"] != "run") continue;
        const std::string name = result["name"];
        Json& known = before[name];
        result.update(known["written"] == result["written"] ? known : outcome_of(name));
        listed_[name] = result;
    }
    return all;
}

fs::path WorkbenchCatalog::result_file(const fs::path& name) const {
    std::error_code missing;
    fs::path real = fs::canonical(results_ / name, missing);
    if (missing || name.native().find('\0') != std::string::npos ||
        *real.lexically_relative(fs::canonical(results_)).begin() == ".." || !fs::is_regular_file(real)) {
        throw InputError({printable(name.string())}, "there is no such result", "load the page again");
    }
    return real;
}

StoredRun WorkbenchCatalog::load_run(const std::string& name) const {
    for (const char* file : {"summary.json", "series.json", "scenario.toml"})
        result_file(fs::path{name} / file);
    StoredRun run = StoredRun::load(results_ / name);
    run.label = printable(name);
    return run;
}

std::string WorkbenchCatalog::firmware_log(const std::string& name) const {
    constexpr std::size_t most_lines = 200;
    const fs::path log = fs::path{name} / "firmware.log";
    if (!fs::exists(results_ / log)) return {};
    std::ifstream file{result_file(log)};
    std::string text;
    std::size_t count = 0;
    for (std::string line; std::getline(file, line); ++count) {
        if (count == most_lines)
            return printable(text + "The rest is in " + (results_ / log).lexically_normal().string());
        text += line + '\n';
    }
    return printable(text);
}

}  // namespace pcclab
