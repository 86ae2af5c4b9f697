#include "devtools/stress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "devtools/player.hpp"
#include "devtools/trial.hpp"
#include "runtime/fault.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct Symptom {
    /// Symptoms with one key have one cause.
    std::string key;
    std::string kind;
    std::string text;
    /// Its kind and text are looked up only if it is kept.
    std::optional<cores::FirmwareWarning> raised;
};

Symptom symptom_of(const cores::FirmwareFault& fault) {
    // The second line names the instruction, but an endless loop is cut off at any of its own.
    const std::vector<std::string> lines = split(fault.what(), '\n');
    return {lines[0].find("did not return") != std::string::npos ? "loop" : lines.at(1), "fault",
            fault.what()};
}

class Search {
public:
    explicit Search(std::shared_ptr<const cores::Image> image) : image_(std::move(image)) {}

    const cores::Firmware& started(const NicSetup& setup) { return *firmware_for(setup); }

    std::vector<Symptom> examine(const StressTrial& trial) {
        std::vector<Symptom> symptoms;
        const Answers answers = play(trial.recording, symptoms);
        if (!trial.wraps) return symptoms;
        std::vector<Symptom> unused;
        const Answers wanted = play(trial.without_wrap(), unused);
        const auto [got, want] = std::ranges::mismatch(answers, wanted);
        if (got != answers.end() && want != wanted.end()) {
            const Rate port = trial.recording.setup.ports[0];
            symptoms.push_back(
                {"wrap", "wrap",
                 fmt::format("when the clock wraps among these events the firmware answers {}, and when it "
                             "does not, {}; "
                             "subtract timestamps before comparing them, as in now - then >= period",
                             verdict_text(*got, port), verdict_text(*want, port))});
        }
        return symptoms;
    }

    /// Takes out ever smaller stretches of steps for as long as the symptom stays.
    StressFinding shrink(StressTrial trial, Symptom symptom, std::uint64_t number) {
        constexpr std::uint64_t most_instructions = 300'000'000;
        const std::uint64_t limit = instructions_ + most_instructions;
        const auto keep_if_it_stays = [&](StressTrial smaller) {
            std::vector<Symptom> symptoms = instructions_ < limit ? examine(smaller) : std::vector<Symptom>{};
            const auto same = std::ranges::find(symptoms, symptom.key, &Symptom::key);
            if (same == symptoms.end()) return false;
            symptom = std::move(*same);
            trial = std::move(smaller);
            return true;
        };
        const std::vector<ReplayStep>& steps = trial.recording.steps;
        for (std::ptrdiff_t stretch = std::ssize(steps); stretch > 0;) {
            const std::size_t before = steps.size();
            for (std::ptrdiff_t end = std::ssize(steps); end > 0 && instructions_ < limit; end -= stretch) {
                StressTrial smaller = trial;
                std::vector<ReplayStep>& fewer = smaller.recording.steps;
                fewer.erase(fewer.begin() + std::max<std::ptrdiff_t>(0, end - stretch), fewer.begin() + end);
                keep_if_it_stays(std::move(smaller));
            }
            if (stretch > 1 || steps.size() == before) stretch /= 2;
        }

        if (symptom.kind == "wrap") {
            std::vector<Symptom> unused;
            const Answers wanted = play(trial.without_wrap(), unused);
            for (std::size_t i = 0; i < wanted.size(); ++i) {
                if (auto* handle = std::get_if<step::Handle>(&trial.recording.steps[i].action))
                    handle->verdict = wanted[i];
            }
        }
        if (symptom.raised) {
            const cores::ExplainedWarning warning = cores::explain({&*symptom.raised, 1}).at(0);
            symptom.kind = warning.kind;
            symptom.text = warning.text;
        }
        trial.recording.comment = symptom.text;
        return {symptom.kind, symptom.text, number, std::move(trial.recording)};
    }

private:
    /// One for each step, up to any fault.
    using Answers = std::vector<std::optional<cores::CcResult>>;

    const std::shared_ptr<const cores::Firmware>& firmware_for(const NicSetup& setup) {
        std::shared_ptr<const cores::Firmware>& firmware = started_[setup.ports];
        if (!firmware) firmware = std::make_shared<const cores::Firmware>(image_, setup.ports);
        return firmware;
    }

    Answers play(const Recording& recording, std::vector<Symptom>& symptoms) {
        Answers answers;
        Player player{firmware_for(recording.setup), recording.setup};
        try {
            for (const ReplayStep& step : recording.steps) {
                const Player::Played played = player.play(step);
                answers.push_back(played.verdict);
                if (!played.starved) continue;
                symptoms.push_back({"starvation", "starvation",
                                    fmt::format("after these events a flow stays at {} for good, even alone "
                                                "on an idle path, where a new flow does far better",
                                                verdict_text(played.verdict, recording.setup.ports[0]))});
            }
        } catch (const cores::FirmwareFault& fault) {
            symptoms.push_back(symptom_of(fault));
            // Its message takes about as long as this many instructions.
            instructions_ += 200'000 + (symptoms.back().key == "loop" ? recording.setup.budget : 0);
        }
        for (const cores::FirmwareWarning& raised : player.nic().raised_warnings()) {
            symptoms.push_back({.key = fmt::format("{} {}", static_cast<int>(raised.kind), raised.calls[0]),
                                .raised = raised});
        }
        instructions_ += player.nic().nic_state().instructions + 100 * recording.steps.size();
        return answers;
    }

    std::shared_ptr<const cores::Image> image_;
    std::map<std::vector<Rate>, std::shared_ptr<const cores::Firmware>> started_;
    /// The work so far, which bounds a shrink in a way that repeats.
    std::uint64_t instructions_ = 0;
};

}  // namespace

StressResult stress(const std::shared_ptr<const cores::Image>& image, const Recording& base,
                    std::uint64_t seed, std::uint64_t trials,
                    const std::function<bool(std::uint64_t)>& go_on) {
    constexpr std::size_t most_findings = 10;
    // Firmware that fails all the time has shown what it has to show, and failing is slow.
    constexpr std::size_t most_failures = 200;
    Search search{image};
    const cores::Algorithm* declared = search.started(base.setup).catalog().in_slot(base.setup.slot);
    const cores::Algorithm algorithm = declared != nullptr ? *declared : cores::Algorithm{};
    StressResult result;
    std::set<std::string> known;
    for (std::size_t failures = 0;
         result.trials < trials && failures < most_failures && (!go_on || go_on(result.trials));
         ++result.trials) {
        StressTrial trial = StressTrial::draw(base, algorithm, seed, result.trials);
        // A calm that fails is long, and once is enough.
        if (!trial.wraps && known.contains("starvation")) trial.recording.steps.pop_back();
        result.events += count_events(trial.recording);
        std::vector<Symptom> symptoms = search.examine(trial);
        failures += std::size_t{std::ranges::any_of(
            symptoms, [](const Symptom& symptom) { return !symptom.raised && symptom.kind != "wrap"; })};
        for (Symptom& symptom : symptoms) {
            if (result.findings.size() == most_findings || !known.insert(symptom.key).second) continue;
            StressFinding finding = search.shrink(trial, std::move(symptom), result.trials);
            // One line of source can be several instructions.
            if (known.insert(finding.kind + finding.text.substr(0, finding.text.find("(): "))).second)
                result.findings.push_back(std::move(finding));
        }
    }
    return result;
}

}  // namespace pcclab
