#include "experiment/compare/baseline_comparison.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backend/packet/firmware_report.hpp"
#include "document/toml_text.hpp"
#include "results/summary.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

constexpr std::size_t default_baseline_seeds = 10;

/// These settings of a BlueField-3 are not published. --robust tries each of these other values in turn.
constexpr std::array nic_guesses{"nic.burst=4KiB", "nic.burst=64KiB", "nic.cnp_delay=2us", "nic.ack_every=16",
                                 "nic.flow=destination"};
constexpr std::array core_guesses{"nic.event_cycles=110", "nic.event_cycles=1760", "nic.event_queue=64"};

/// --firmware replaces the main firmware only, so hosts with other firmware run the same in every build.
std::vector<std::string> shared_overrides(const Scenario& scenario) {
    std::vector<std::string> remarks;
    for (std::uint32_t index = 1; index <= std::ranges::max(scenario.firmware_of_host); ++index) {
        const FirmwareFile& file = scenario.firmware[index]->file();
        std::vector<HostId> hosts;
        for (HostId host = 0; host < scenario.firmware_of_host.size(); ++host) {
            if (scenario.firmware_of_host[host] == index) hosts.push_back(host);
        }
        if (file.image == scenario.firmware[0]->file().image || hosts.empty()) continue;
        remarks.push_back(fmt::format(
            "firmware.override.{} keeps {} on hosts {} under both, so the verdict is not about those hosts.",
            index - 1, file.name, spans_text(hosts)));
    }
    return remarks;
}

/// --rollout makes the scenario's only override, so it would replace any others.
void check_has_no_override(ScenarioRequest request, const std::string& baseline) {
    request.firmware = baseline;
    request.shares_parameters = true;
    const Scenario scenario = load_scenario(request);
    if (scenario.firmware.size() == 1) return;
    throw InputError({"--rollout"}, scenario.name + " already gives some hosts other firmware",
                     "leave out --rollout, or remove the scenario's overrides and upgrades");
}

bool had_no_firmware_event(const Json& summary) {
    return number_at(summary, "firmware.events") == 0;
}

/// Marks the verdicts that say the opposite of those which the same candidate got on the plain case.
void mark_reversals(CandidateVerdicts& changed, const CandidateVerdicts& plain) {
    for (std::size_t i = 0; i < changed.verdicts.size(); ++i) {
        const MetricVerdict& figure = changed.verdicts[i];
        changed.reversed[i] = std::ranges::any_of(plain.verdicts, [&](const MetricVerdict& other) {
            return other.metric == figure.metric && other.verdict != figure.verdict && other.is_decided() &&
                   figure.is_decided();
        });
    }
}

/// Returns what it wrote as verdict.json.
Json write_verdicts(const VerdictReport& verdicts, const fs::path& out) {
    const TableReport tables = verdicts.tables();
    StagedFolder folder{out, "verdict"};
    Json document = verdicts.json();
    document["report"] = folder.final_path("report.html");
    folder.write("verdict.json", to_text(document));
    folder.write("verdict.md", tables.markdown());
    folder.write("junit.xml", verdicts.junit());
    folder.write("report.html", tables.page());
    folder.commit();
    return document;
}

}  // namespace

BaselineComparison::BaselineComparison(BaselineRequest request, const OnLoaded& on_loaded)
    : request_(std::move(request)), sources_(request_.firmware) {
    if (!request_.rollout.empty() && (!request_.rollout.ends_with('%') || sources_.empty())) {
        throw InputError({"--rollout"},
                         "a rollout needs a share of the hosts, and the firmware that they get",
                         "write `pcclab compare FILE --baseline OLD --firmware NEW --rollout 50%`");
    }
    if (!request_.baseline.empty()) {
        if (sources_.empty()) sources_.emplace_back();
        sources_.insert(sources_.begin(), request_.baseline);
    }
    if (sources_.size() < 2) {
        throw InputError({}, "a verdict needs a baseline and a candidate",
                         "write `pcclab compare FILE --baseline OLD --firmware NEW --seeds 10`");
    }
    if (request_.seeds == 0) request_.seeds = default_baseline_seeds;
    if (request_.seeds == 1)
        throw InputError({"--seeds"}, "one seed cannot tell a change from noise", "give 2 or more");
    if (request_.suite && !request_.base.workload.empty())
        throw InputError({"--suite"}, "--workload would replace the suite's jobs", "compare on each apart");
    if (!(request_.tolerance >= 0 && request_.tolerance <= 100))
        throw InputError({"--tolerance"}, "this is no percentage", "write 0 to 100");

    compile_each_firmware_once();
    for (const std::string& file : request_.files) add_cases(file, nullptr, on_loaded);
    if (request_.suite) {
        suite_.emplace();
        for (const SuiteCase& suite_case : suite_cases())
            add_cases(suite_->of(suite_case), &suite_case, on_loaded);
    }
    if (cases_.empty()) add_cases("", nullptr, on_loaded);
}

std::vector<Criterion> BaselineComparison::criteria_for(const Scenario& scenario,
                                                        const SuiteCase* suite_case) const {
    std::vector<Criterion> criteria =
        request_.metrics.empty() ? Criterion::usual(scenario) : std::vector<Criterion>{};
    if (request_.metrics.empty() && scenario.firmware.size() > 1)
        std::ranges::copy(Criterion::of_rollout(), std::back_inserter(criteria));
    const Json blank = blank_summary(scenario);
    for (const std::string& text : request_.metrics) {
        const Json* value = find_path(blank, text.substr(0, text.find(':')));
        if (value == nullptr || value->is_structured() || value->is_string()) {
            throw InputError(
                {"--metric"},
                fmt::format("{} is not a figure of {}'s summary", in_quotes(text), scenario.name),
                "name one that `pcclab run --json` prints, such as flows.fct_us.p99");
        }
        criteria.push_back(Criterion::parse(text));
    }
    if (suite_case != nullptr && request_.metrics.empty()) {
        std::erase_if(criteria, [&](const Criterion& usual) { return usual.metric == suite_case->metric; });
        criteria.insert(criteria.begin(), {suite_case->metric, suite_case->higher_is_better});
    }
    criteria.insert(criteria.begin(), Criterion::parse("completed"));
    return criteria;
}

std::vector<std::string> BaselineComparison::identity() const {
    std::vector<std::string> words = comparison_identity(request_.base, request_.files, sources_);
    words.emplace_back(request_.suite ? "verdicts with the suite" : "verdicts");
    if (!request_.rollout.empty()) words.push_back(request_.rollout);
    return words;
}

void BaselineComparison::add_cases(const std::string& file, const SuiteCase* suite_case,
                                   const OnLoaded& on_loaded) {
    ScenarioRequest request = request_.base;
    request.file = file;
    if (!request_.rollout.empty()) check_has_no_override(request, sources_[0]);
    const FirmwareScenarios loaded{request, sources_, request_.rollout};
    on_loaded(loaded.scenarios);
    const Scenario& first = loaded.scenarios[0];
    const bool is_taken = std::ranges::count(cases_, first.name, &Case::name) != 0;
    const std::string other_name = suite_case != nullptr ? "suite/" + first.name : printable(file);
    Case plain{request,           is_taken ? other_name : first.name, "",
               first.fabric.seed, criteria_for(first, suite_case),    loaded.labels};
    for (const Scenario& scenario : loaded.scenarios) plain.resolved.push_back(to_toml(scenario.resolved));
    plain.remarks = shared_overrides(first);
    if (first.backend->skips_packets) {
        plain.remarks.emplace_back(
            "The hybrid back end estimates its queues and pauses, and what it skips cannot show a firmware "
            "fault.");
    }
    ++scenarios_;
    cases_.push_back(plain);
    if (!request_.robust) return;
    std::vector<std::string> settings{nic_guesses.begin(), nic_guesses.end()};
    if (!first.fabric.nic.cluster.ideal)
        settings.insert(settings.end(), core_guesses.begin(), core_guesses.end());
    for (const std::string& setting : settings) {
        Case& changed = cases_.emplace_back(plain);
        changed.setting = setting;
        changed.request.settings.push_back(setting);
    }
}

void BaselineComparison::Problems::add(const std::string& label, const ExperimentRun& run,
                                       const std::string& seed) {
    const auto is_warning = [](const Json& finding) {
        return finding.value("kind", "").starts_with("firmware-");
    };
    if (run.completed() && std::ranges::none_of(run.summary.at("findings"), is_warning)) return;
    if (!seen.emplace(label, run.completed()).second) return;
    Json summary = run.summary;
    // The verdicts take the place of [expect] lines.
    summary.erase("expect");
    const std::string message =
        run.completed() || summary["message"].is_null() ? "" : summary.value("message", "");
    summary["message"] = fmt::format("{} on {} with --seed {}: {}", label, run.scenario_name, seed,
                                     without_replay_hint(message));
    runs.push_back({label, std::move(summary)});
}

std::optional<BaselineComparison::Summaries> BaselineComparison::run_case(const Case& one,
                                                                          Experiment& experiment,
                                                                          Problems& problems) const {
    std::vector<ExperimentRun> runs;
    for (std::size_t seed = 0; seed < request_.seeds && !interrupted(); ++seed) {
        ScenarioRequest request = one.request;
        request.seed = seed_after(one.first_seed, seed);
        const FirmwareScenarios loaded{request, sources_, request_.rollout};
        for (const Scenario& scenario : loaded.scenarios)
            runs.push_back(experiment.prepare(scenario, ResultDetail::summary, runs.size()));
    }
    if (!experiment.run_all(runs)) return std::nullopt;
    Summaries summaries(sources_.size());
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const std::size_t firmware = i % sources_.size();
        problems.add(one.labels[firmware], runs[i], seed_after(one.first_seed, i / sources_.size()));
        summaries[firmware].push_back(std::move(runs[i].summary));
    }
    return summaries;
}

CandidateVerdicts BaselineComparison::judge_candidate(const Case& one, const Summaries& summaries,
                                                      std::size_t firmware) const {
    CandidateVerdicts result{one.name, one.labels[firmware], one.setting,
                             judge(summaries[0], summaries[firmware], one.criteria, request_.tolerance / 100,
                                   (sources_.size() - 1) * scenarios_)};
    result.reversed.resize(result.verdicts.size());
    const auto first_run = [&](std::size_t index) {
        return StoredRun{one.labels[index], summaries[index][0], {}, one.resolved[index]};
    };
    result.differences = differences_table(std::array{first_run(0), first_run(firmware)});
    result.remarks = one.remarks;
    if (const Json* kept = find_path(summaries[firmware][0], "firmware.rollout.kept");
        kept != nullptr && !request_.rollout.empty()) {
        result.kept = {kept->value("name", ""), kept->value("hosts", 0U)};
        // That one algorithm lacks another's parameters is no difference worth a row.
        std::erase_if(result.differences.rows, [](const std::vector<std::string>& row) {
            return row[0].starts_with("firmware.override.0.params.") && std::ranges::count(row, "-") != 0;
        });
    }
    if (std::ranges::all_of(summaries[firmware], had_no_firmware_event))
        result.remarks.emplace_back(
            "The firmware was given no event, so this scenario says nothing about it.");
    return result;
}

std::optional<BaselineResult> BaselineComparison::run(Experiment& experiment, const fs::path& out) const {
    BaselineResult result{
        {cases_.back().labels[0], request_.seeds, request_.tolerance / 100, request_.robust}};
    std::vector<CandidateVerdicts>& all = result.verdicts.comparisons;
    Problems problems;
    std::size_t first_plain = 0;
    for (const Case& one : cases_) {
        const std::optional<Summaries> summaries = run_case(one, experiment, problems);
        if (!summaries) return std::nullopt;
        if (one.setting.empty()) first_plain = all.size();
        for (std::size_t candidate = 0; candidate + 1 < sources_.size(); ++candidate) {
            all.push_back(judge_candidate(one, *summaries, candidate + 1));
            if (!one.setting.empty()) mark_reversals(all.back(), all[first_plain + candidate]);
        }
    }
    result.document = write_verdicts(result.verdicts, out);

    Conclusion& conclusion = result.conclusion;
    for (const std::string& warning : result.verdicts.warnings()) conclusion.add("warning", warning);
    const Conclusion of_runs = conclude(problems.runs);
    for (const auto& [kind, text] : of_runs.messages) conclusion.add(kind, text, of_runs.status);
    if (request_.fail_if_worse && result.document["worse"] == true)
        conclusion.add("failed", "a figure is worse than the baseline's", exit_status::check_failed);
    return result;
}

}  // namespace pcclab
