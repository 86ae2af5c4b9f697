#include "results/stored_run.hpp"

#include <fmt/core.h>

#include "results/cells.hpp"
#include "results/data_files.hpp"
#include "results/job_files.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "scenario/stored_scenario.hpp"
#include "support/named.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

Json read_versioned(const fs::path& path) {
    Json json = read_json(path);
    const std::optional<double> format = number_at(json, "format");
    if (!format) {
        throw InputError({path}, "this file has no format number, so pcclab did not write it",
                         "name a result folder");
    }
    if (*format > result_format) {
        throw InputError(
            {path}, fmt::format("its format is {}, and this pcclab reads up to {}", *format, result_format),
            "use a newer pcclab");
    }
    return json;
}

/// Returns a name such as "demo-barre", "demo-flow" or "demo-barre-verbs".
std::string default_folder_name(const Scenario& scenario) {
    std::vector<std::string> parts{scenario.name};
    if (const std::string controller = controller_name(scenario); controller != "none")
        parts.push_back(controller);
    if (scenario.backend != backends().data()) parts.emplace_back(scenario.backend->name);
    return join(parts, "-");
}

}  // namespace

bool StoredRun::is_measured() const {
    const Backend* backend = row_named(backends(), cells::text_at(summary, "backend"));
    return backend != nullptr && backend->uses_real_nics;
}

StoredRun StoredRun::load(const fs::path& folder) {
    if (!fs::exists(folder / "summary.json") && StagedFolder::is_unfinished(folder)) {
        throw InputError({folder}, "this run is still going on, or was killed",
                         "wait for it, or go on with `pcclab run --resume` and this folder");
    }
    if (!fs::exists(folder / "summary.json")) {
        throw InputError({folder}, "this is not the result of a run",
                         "name a folder that holds summary.json");
    }
    StoredRun run{"", read_versioned(folder / "summary.json"), read_versioned(folder / "series.json"),
                  read_text(folder / "scenario.toml")};
    const Json* name = find_path(run.summary, "firmware.name");
    if (name == nullptr || !name->is_string()) {
        throw InputError({folder / "summary.json"}, "the summary is damaged", "run the scenario again");
    }
    run.label = printable(name->get<std::string>());
    return run;
}

/// A comparison of stored results has no copies of them, and names where they were.
std::vector<ComparedRun> comparison_runs(const fs::path& folder) {
    std::vector<ComparedRun> runs;
    for (const Json& run : read_versioned(folder / "compare.json").value("runs", Json::array())) {
        const auto label = run.at("label").get<std::string>();
        const std::string elsewhere = cells::text_at(run, "summary.host.result");
        const bool is_inside = fs::exists(folder / folder_name(label)) || elsewhere.empty();
        runs.push_back({label, is_inside ? fs::path{folder_name(label)} : fs::proximate(elsewhere, folder)});
    }
    return runs;
}

fs::path store_scenario(const Scenario& scenario, const fs::path& target) {
    StagedFolder folder{target, default_folder_name(scenario), Completion::interrupted};
    for (const auto& [name, content] : scenario.files) folder.write(name, content);
    folder.write("scenario.toml", stored_text(scenario));
    folder.commit();
    return folder.target();
}

StoredRun store_run(const Scenario& scenario, const RunRecord& record, const fs::path& target,
                    const CheckpointFiles& checkpoints) {
    StagedFolder folder{target, default_folder_name(scenario),
                        interrupted_if(record.ending.kind == fabric::Ending::Kind::interrupted)};
    for (const auto& [name, content] : scenario.files) folder.write(name, content);
    for (const auto& [name, content] : record.files) folder.write(name, content);
    for (const auto& [name, content] : job_files(scenario, record)) folder.write(name, content);
    write_in_parts(folder.path() / "flows.csv",
                   [&](const PartSink& sink) { write_flows_csv(scenario, record, sink); });
    if (const std::string pauses = pauses_csv(scenario, record); !pauses.empty())
        folder.write("pauses.csv", pauses);
    if (!record.log.empty()) folder.write("firmware.log", record.log);
    if (!scenario.hpcc.fct.empty()) folder.write(scenario.hpcc.fct, hpcc_fct_file(scenario, record));
    if (!scenario.hpcc.pfc.empty()) folder.write(scenario.hpcc.pfc, hpcc_pfc_file(scenario, record));
    if (!scenario.hpcc.qlen.empty()) folder.write(scenario.hpcc.qlen, hpcc_qlen_file(scenario, record));

    StoredRun run{controller_name(scenario), summarize(scenario, record), series_json(scenario, record),
                  stored_text(scenario)};
    add_job_charts(run.series, scenario, record);
    run.summary["host"]["result"] = folder.final_path();
    folder.write("summary.json", to_text(run.summary));
    folder.write("series.json", to_compact_text(run.series) + '\n');
    folder.write("scenario.toml", run.scenario);
    folder.write("report.html", report_page({&run, 1}));
    link_checkpoints(checkpoints, folder.path() / checkpoints_name);
    folder.commit();
    return run;
}

}  // namespace pcclab
