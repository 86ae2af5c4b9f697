#include "experiment/runner/experiment_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "experiment/runner/exit_status.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct OutcomeRow {
    RunOutcome value;
    std::string_view name;
    int status;
};

constexpr auto outcomes = std::to_array<OutcomeRow>({
    {RunOutcome::not_run, "not-run", exit_status::interrupted},
    {RunOutcome::done, "done", exit_status::done},
    {RunOutcome::expectation_failed, "expectation-failed", exit_status::check_failed},
    {RunOutcome::firmware_fault, "firmware-fault", exit_status::firmware_fault},
    {RunOutcome::stalled, "stalled", exit_status::stalled},
    {RunOutcome::refused, "refused", exit_status::bad_input},
    {RunOutcome::lost, "lost", exit_status::internal_error},
});

}  // namespace

int exit_status_of(RunOutcome outcome) {
    return row_of(outcomes, outcome).status;
}

ExperimentRun::ExperimentRun(ScenarioRequest base, Settings settings)
    : request(std::move(base)), set(std::move(settings)) {
    for (const auto& [key, value] : set) {
        // An option such as --backend is applied last, and would hide the value.
        std::erase_if(request.shorthands,
                      [start = key + '='](const std::string& other) { return other.starts_with(start); });
        if (key == "firmware.source") {
            request.firmware = value;
        } else if (key == "seed") {
            request.seed = value;
        } else {
            request.settings.push_back(key + '=' + value);
        }
    }
}

Json ExperimentRun::to_json() const {
    return {{"set", settings_json(set)},
            {"outcome", name_in(outcomes, outcome)},
            {"error", error.empty() ? Json{} : Json(error)},
            {"result", summary.is_null() ? Json{} : Json("runs/" + id)},
            {"reused", reused},
            {"summary", summary}};
}

Json settings_json(const Settings& settings) {
    Json json = Json::object();
    for (const auto& [key, value] : settings) {
        const Json typed = json_from(value);
        json[key] =
            key != "firmware.source" && (typed.is_number() || typed.is_boolean()) ? typed : Json(value);
    }
    return json;
}

std::string plain_text(const Json& value) {
    return value.is_string() ? value.get<std::string>() : to_compact_text(value);
}

std::string settings_text(const Json& settings) {
    std::vector<std::string> parts;
    for (const auto& item : settings.items()) parts.push_back(item.key() + '=' + plain_text(item.value()));
    return join(parts, ", ");
}

void check_shared_parameters(const ScenarioRequest& request, std::span<const Scenario> scenarios,
                             std::string_view whole) {
    std::vector<std::string> known;
    for (const Scenario& scenario : scenarios) {
        for (const auto& parameter : scenario.firmware[0]->algorithm().parameters) {
            known.push_back(parameter.description.name);
        }
    }
    for (const std::string& setting : request.settings) {
        if (!setting.starts_with(parameter_prefix)) continue;
        const std::string_view name =
            trim(std::string_view{setting}.substr(0, setting.find('=')).substr(parameter_prefix.size()));
        if (std::ranges::any_of(known,
                                [&](const std::string& other) { return equal_ignoring_case(other, name); })) {
            continue;
        }
        throw InputError({"--set " + printable(setting)},
                         fmt::format("no firmware of this {} has the parameter {}", whole, in_quotes(name)),
                         suggest(name, known));
    }
}

std::vector<std::string> run_words(const ScenarioRequest& request) {
    std::vector<std::string> words{"pcclab", "run"};
    if (!request.file.empty())
        words.push_back(request.file.starts_with('-') ? "./" + request.file : request.file);
    const auto add = [&](const char* option, const std::vector<std::string>& values) {
        for (const std::string& value : values) {
            if (!value.empty()) words.insert(words.end(), {option, value});
        }
    };
    add("--workload", {request.workload});
    add("--format", {request.format});
    add("--topology", {request.topology});
    add("--config", {request.config});
    add("--gpus", {request.gpus});
    add("--with", request.fragments);
    add("--firmware", {request.firmware});
    add("-I", request.includes);
    add("-D", request.defines);
    add("--set", request.settings);
    add("--set", request.shorthands);
    add("--seed", {request.seed});
    return words;
}

std::string first_option_of(const ScenarioRequest& request) {
    const std::vector<std::string> words = run_words(request);
    const std::size_t first = run_words({}).size();
    if (words.size() == first) return {};
    // Options such as --backend stand for a setting, which names them better than "--set" would.
    return words[first] == "--set" ? words[first + 1] : words[first];
}

}  // namespace pcclab
