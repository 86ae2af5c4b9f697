#include <fmt/core.h>

#include <algorithm>

#include "backend/packet/firmware_report.hpp"
#include "cli/batch.hpp"
#include "cli/compare/compare_options.hpp"
#include "cli/console.hpp"
#include "document/toml_text.hpp"
#include "experiment/compare/standings.hpp"
#include "experiment/compare/suite.hpp"
#include "results/staged_folder.hpp"
#include "results/stored_run.hpp"
#include "results/summary.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

/// Other values for what is not known of a BlueField-3, tried one at a time.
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

bool is_without_control(const Json& summary) {
    return number_at(summary, "firmware.events") == 0;
}

class Contest {
public:
    explicit Contest(const CompareOptions& options) : options_(options), sources_(options.firmware) {
        if (!options.baseline.empty()) {
            // With no --firmware, the scenario's own is the candidate.
            if (sources_.empty()) sources_.emplace_back();
            sources_.insert(sources_.begin(), options.baseline);
        }
        if (sources_.size() < 2) {
            throw InputError({}, "a verdict needs a baseline and a candidate",
                             "write `pcclab compare FILE --baseline OLD --firmware NEW --seeds 10`");
        }
        if (options.seeds == 1)
            throw InputError({"--seeds"}, "one seed cannot tell a change from noise", "give 2 or more");
        if (options.suite && !options.request.workload.empty())
            throw InputError({"--suite"}, "--workload would replace the suite's jobs",
                             "compare on each apart");
        if (!(options.tolerance >= 0 && options.tolerance <= 100))
            throw InputError({"--tolerance"}, "this is no percentage", "write 0 to 100");
        for (const std::string& file : {options.junit, options.markdown}) {
            if (fs::is_directory(file)) throw InputError({file}, "this is a folder", "name a file");
        }
    }

    /// Everything is loaded once before anything runs, so that bad input costs no wait.
    void run() {
        compile_each_firmware_once();
        std::vector<Round> rounds;
        for (const std::string& input : options_.inputs) plan(input, nullptr, rounds);
        const std::optional<SuiteFiles> suite =
            options_.suite ? std::make_optional<SuiteFiles>() : std::nullopt;
        for (const SuiteCase& suite_case : suite ? suite_cases() : std::span<const SuiteCase>{})
            plan(suite->of(suite_case), &suite_case, rounds);
        if (rounds.empty()) plan("", nullptr, rounds);
        StagedFolder::check(options_.out);
        for (const Round& round : rounds) {
            if (!interrupted()) play(round);
        }
    }

    Standings standings() const {
        return {baseline_, seeds(), options_.tolerance / 100, options_.robust, comparisons_};
    }

    /// The first run of each firmware that faulted, stalled or warned.
    const std::vector<StoredRun>& troubled() const { return troubled_; }

private:
    struct Round {
        ScenarioRequest request;
        std::string scenario;
        std::string setting;
        std::uint64_t first_seed;
        std::vector<Criterion> criteria;
        /// By firmware, as scenario.toml.
        std::vector<std::string> settings;
        std::vector<std::string> remarks;
    };

    std::size_t seeds() const { return options_.seeds != 0 ? static_cast<std::size_t>(options_.seeds) : 10; }

    std::vector<Criterion> criteria_for(const Scenario& scenario, const SuiteCase* suite_case) const {
        std::vector<Criterion> criteria =
            options_.metrics.empty() ? Criterion::usual(scenario.jobs.size()) : std::vector<Criterion>{};
        const Json blank =
            summarize(scenario, RunRecord{.jobs = std::vector<JobOutcome>(scenario.jobs.size())});
        for (const std::string& text : options_.metrics) {
            const Json* value = find_path(blank, text.substr(0, text.find(':')));
            if (value == nullptr || value->is_structured() || value->is_string()) {
                throw InputError(
                    {"--metric"},
                    fmt::format("{} is not a figure of {}'s summary", in_quotes(text), scenario.name),
                    "name one that `pcclab run --json` prints, such as flows.fct_us.p99");
            }
            criteria.push_back(Criterion::parse(text));
        }
        if (suite_case != nullptr && options_.metrics.empty()) {
            std::erase_if(criteria,
                          [&](const Criterion& usual) { return usual.metric == suite_case->metric; });
            criteria.insert(criteria.begin(), {suite_case->metric, suite_case->higher_is_better});
        }
        criteria.insert(criteria.begin(), Criterion::parse("completed"));
        return criteria;
    }

    void plan(const std::string& input, const SuiteCase* suite_case, std::vector<Round>& rounds) {
        ScenarioRequest request = options_.request;
        request.file = input;
        const auto [scenarios, labels] = load_for_each(request, sources_);
        say_remarks(scenarios);
        const Scenario& first = scenarios[0];
        const bool is_taken = std::ranges::count(rounds, first.name, &Round::scenario) != 0;
        const std::string other_name = suite_case != nullptr ? "suite/" + first.name : printable(input);
        Round plain{request, is_taken ? other_name : first.name, "", first.fabric.seed,
                    criteria_for(first, suite_case)};
        for (const Scenario& scenario : scenarios) plain.settings.push_back(to_toml(scenario.resolved));
        plain.remarks = shared_overrides(first);
        ++scenarios_;
        rounds.push_back(plain);
        if (!options_.robust) return;
        std::vector<std::string> settings{nic_guesses.begin(), nic_guesses.end()};
        if (!first.fabric.nic.cluster.ideal)
            settings.insert(settings.end(), core_guesses.begin(), core_guesses.end());
        for (const std::string& setting : settings) {
            Round& round = rounds.emplace_back(plain);
            round.request.settings.push_back(round.setting = setting);
        }
    }

    /// The summaries by firmware and seed, and the firmware's labels.
    std::vector<std::vector<Json>> run_seeds(const Round& round, std::vector<std::string>& labels) {
        // A scenario holds its routes, so only so many are loaded at a time.
        constexpr std::size_t seeds_at_once = 16;
        std::vector<std::vector<Json>> summaries(sources_.size());
        for (std::size_t start = 0; start < seeds() && !interrupted(); start += seeds_at_once) {
            std::vector<Scenario> batch;
            for (std::size_t seed = start; seed < std::min(seeds(), start + seeds_at_once); ++seed) {
                ScenarioRequest request = round.request;
                request.seed = std::to_string((round.first_seed + seed) & INT64_MAX);
                auto loaded = load_for_each(request, sources_);
                std::ranges::move(loaded.first, std::back_inserter(batch));
                labels = loaded.second;
            }
            const std::vector<Json> results = summarize_batch(batch);
            for (std::size_t index = 0; index < batch.size(); ++index) {
                const std::size_t firmware = index % sources_.size();
                note_trouble(labels[firmware], batch[index],
                             summaries[firmware].emplace_back(results[index]));
            }
        }
        return summaries;
    }

    void note_trouble(const std::string& label, const Scenario& scenario, Json summary) {
        const auto is_warning = [](const Json& finding) {
            return finding.value("kind", "").starts_with("firmware-");
        };
        const bool completed = summary["completed"] == true;
        if ((completed && std::ranges::none_of(summary["findings"], is_warning)) ||
            !troubles_.emplace(label, completed).second)
            return;
        // The verdicts are this command's checks.
        summary.erase("expect");
        const std::string message =
            completed || summary["message"].is_null() ? "" : summary.value("message", "");
        summary["message"] = fmt::format("{} on {} with --seed {}: {}", label, scenario.name,
                                         scenario.fabric.seed, without_replay_hint(message));
        troubled_.push_back({label, std::move(summary)});
    }

    void play(const Round& round) {
        std::vector<std::string> labels;
        const std::vector<std::vector<Json>> summaries = run_seeds(round, labels);
        if (interrupted()) return;
        baseline_ = labels[0];
        const std::size_t candidates = sources_.size() - 1;
        if (round.setting.empty()) plain_ = comparisons_.size();
        for (std::size_t i = 0; i < candidates; ++i) {
            Comparison comparison{round.scenario, labels[i + 1], round.setting,
                                  judge(summaries[0], summaries[i + 1], round.criteria,
                                        options_.tolerance / 100, candidates * scenarios_)};
            const auto run_of = [&](std::size_t firmware) {
                return StoredRun{labels[firmware], summaries[firmware][0], {}, round.settings[firmware]};
            };
            comparison.differences = differences_table(std::array{run_of(0), run_of(i + 1)});
            comparison.remarks = round.remarks;
            if (std::ranges::all_of(summaries[i + 1], is_without_control))
                comparison.remarks.emplace_back(
                    "The firmware was given no event, so this scenario says nothing about it.");
            for (const MetricVerdict& judgement : comparison.judgements) {
                const auto opposes = [&](const MetricVerdict& other) {
                    return other.metric == judgement.metric && other.verdict != judgement.verdict &&
                           other.is_decided() && judgement.is_decided();
                };
                comparison.reversed.push_back(
                    !round.setting.empty() &&
                    std::ranges::any_of(comparisons_[plain_ + i].judgements, opposes));
            }
            comparisons_.push_back(std::move(comparison));
        }
    }

    const CompareOptions& options_;
    std::vector<std::string> sources_;
    std::string baseline_;
    std::size_t scenarios_ = 0;
    std::vector<Comparison> comparisons_;
    /// Where this scenario's comparisons with no guess changed begin.
    std::size_t plain_ = 0;
    std::set<std::pair<std::string, bool>> troubles_;
    std::vector<StoredRun> troubled_;
};

}  // namespace

int compare_with_baseline(const CompareOptions& options) {
    Contest contest{options};
    contest.run();
    if (interrupted()) {
        say("interrupted", "there is no verdict");
        return exit_status::interrupted;
    }
    const Standings standings = contest.standings();
    const Digest digest = standings.digest();
    StagedFolder folder{options.out, "verdict"};
    Json document = standings.json();
    document["report"] = folder.final_path("report.html");
    folder.write("verdict.json", to_text(document));
    folder.write("verdict.md", digest.markdown());
    folder.write("junit.xml", standings.junit());
    folder.write("report.html", digest.page());
    folder.commit();
    if (!options.junit.empty()) write_file(options.junit, standings.junit());
    if (!options.markdown.empty()) write_file(options.markdown, digest.markdown());
    fmt::print("{}", options.json ? to_text(document)
                                  : fmt::format("{}\nReport: {}\n", digest.text(),
                                                printable(document.value("report", ""))));
    std::fflush(stdout);

    for (const std::string& warning : standings.warnings()) say("warning", warning);
    const int status = conclude(contest.troubled());
    if (!options.fail_if_worse || document["worse"] == false) return status;
    say("failed", "a figure is worse than the baseline's");
    return std::max(status, exit_status::check_failed);
}

}  // namespace pcclab
