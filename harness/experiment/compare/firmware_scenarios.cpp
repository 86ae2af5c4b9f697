#include "experiment/compare/firmware_scenarios.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "document/toml_text.hpp"
#include "experiment/runner/firmware_in_play.hpp"
#include "experiment/runner/run_stamp.hpp"
#include "results/summary.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// Returns the request with an override on a share of the hosts. If `source` is empty they too run the main
/// firmware, but their flows are counted apart.
ScenarioRequest with_rollout(ScenarioRequest request, const std::string& share, const std::string& source) {
    Value entry;
    entry.put("hosts", Value{share});
    if (!source.empty()) entry.put("source", Value{source});
    const auto pass_on = [&](const char* key, const std::vector<std::string>& texts) {
        Value& list = entry.put(key, Value{});
        list.content.emplace<Value::Array>();
        for (const std::string& text : texts) list.append(Value{text});
    };
    if (!source.empty()) {
        pass_on("include", request.includes);
        pass_on("define", request.defines);
    }
    request.shorthands.push_back(fmt::format("firmware.override=[{}]", to_inline_toml(entry)));
    return request;
}

}  // namespace

FirmwareScenarios::FirmwareScenarios(ScenarioRequest request, const std::vector<std::string>& firmware,
                                     const std::string& rollout) {
    assert(!firmware.empty() && "there is a firmware to load");
    request.shares_parameters = true;
    for (const std::string& source : firmware) {
        const bool is_rolled_out = !rollout.empty() && !scenarios.empty();
        if (!is_rolled_out) request.firmware = source;
        const Scenario& scenario = scenarios.emplace_back(load_scenario(
            rollout.empty() ? request : with_rollout(request, rollout, is_rolled_out ? source : "")));
        check_expectations(scenario);
        labels.push_back(
            folder_name(is_rolled_out ? scenario.firmware[1]->file().name : controller_name(scenario)));
    }
    if (std::ranges::none_of(scenarios, runs_firmware)) throw no_firmware_error(scenarios[0], {"--firmware"});
    check_shared_parameters(request, scenarios, "comparison");
    warn_of_shared_parameters(scenarios);
    labels = made_distinct(labels);
}

std::vector<std::string> comparison_identity(const ScenarioRequest& request,
                                             const std::vector<std::string>& files,
                                             const std::vector<std::string>& firmware) {
    std::vector<std::string> words = run_words(request);
    words.insert(words.end(), {join(files, "\n"), join(firmware, "\n")});
    return words;
}

std::vector<std::string> made_distinct(const std::vector<std::string>& labels) {
    std::vector<std::string> distinct = labels;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        if (std::ranges::count(labels, labels[i]) > 1) distinct[i] += fmt::format("-{}", i + 1);
    }
    return distinct;
}

std::string seed_after(std::uint64_t first, std::uint64_t offset) {
    return std::to_string((first + offset) & INT64_MAX);
}

StoredRun copy_result(const ResultFiles& result, const StagedFolder& folder, const fs::path& place) {
    assert(result.detail == ResultDetail::whole && "the result is a folder");
    fs::create_directories(folder.path() / place);
    fs::copy(result.place, folder.path() / place, fs::copy_options::recursive);
    fs::remove(folder.path() / place / run_stamp_name);
    StoredRun run = StoredRun::load(folder.path() / place);
    run.label = place.filename();
    run.summary["host"]["result"] = folder.final_path(place);
    folder.write(place / "summary.json", to_text(run.summary));
    return run;
}

}  // namespace pcclab
