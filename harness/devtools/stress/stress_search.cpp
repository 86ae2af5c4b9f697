// The stress search is property-based testing of firmware.
//
// Each random trial is played on a NIC with no fabric. It fails if the firmware faults, raises a warning,
// leaves a flow starved, or answers differently when the clock wraps among the events. The first trial to
// fail for each cause is shrunk, by removing steps for as long as the failure stays.
#include "devtools/stress/stress_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "devtools/replay/replay_nic.hpp"
#include "devtools/stress/stress_trial.hpp"
#include "runtime/fault.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct TrialFailure {
    /// Failures with the same key have the same cause.
    std::string key;
    std::string kind;
    std::string text;
    /// A warning's kind and text are slow to find, so they are looked up only if the failure is reported.
    std::optional<cores::FirmwareWarning> warning;
};

TrialFailure failure_of(const cores::FirmwareFault& fault) {
    // The second line names the instruction, but an endless loop is cut off at any of its own.
    const std::vector<std::string> lines = split(fault.what(), '\n');
    return {lines[0].find("did not return") != std::string::npos ? "loop" : lines.at(1), "fault",
            fault.what()};
}

/// Every failed check and bad call ends in the runtime, so only the callers tell one from another.
std::string key_of(const cores::FirmwareWarning& warning) {
    using Kind = cores::FirmwareWarning::Kind;
    std::string key = fmt::format("{} {}", static_cast<int>(warning.kind),
                                  warning.kind == Kind::undefined ? warning.value : 0);
    for (const cores::Address pc : warning.calls) key += fmt::format(" {}", pc);
    return key;
}

class StressSearch {
public:
    explicit StressSearch(std::shared_ptr<const cores::Image> image) : image_(std::move(image)) {}

    const cores::Firmware& started(const NicSetup& setup) { return *firmware_for(setup); }

    std::vector<TrialFailure> examine(const StressTrial& trial) {
        std::vector<TrialFailure> found;
        const Answers answers = play(trial.recording, found);
        if (!trial.wraps) return found;
        std::vector<TrialFailure> unused;
        const Answers wanted = play(trial.without_wrap(), unused);
        const auto [got, want] = std::ranges::mismatch(answers, wanted);
        if (got != answers.end() && want != wanted.end()) {
            const Rate port = trial.recording.setup.ports[0];
            found.push_back(
                {"wrap", "wrap",
                 fmt::format(
                     "when the clock wraps among these events the firmware answers {}, and when it "
                     "does not, {}; subtract timestamps before comparing them, as in now - then >= period",
                     result_text(*got, port), result_text(*want, port))});
        }
        return found;
    }

    /// Removes ever smaller stretches of steps, for as long as the failure stays.
    StressFinding shrink(StressTrial trial, TrialFailure failure, std::uint64_t number) {
        constexpr std::uint64_t most_instructions = 300'000'000;
        const std::uint64_t limit = instructions_ + most_instructions;
        const auto keep_if_it_stays = [&](StressTrial smaller) {
            std::vector<TrialFailure> found =
                instructions_ < limit ? examine(smaller) : std::vector<TrialFailure>{};
            const auto same = std::ranges::find(found, failure.key, &TrialFailure::key);
            if (same == found.end()) return false;
            failure = std::move(*same);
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

        if (failure.kind == "wrap") {
            std::vector<TrialFailure> unused;
            const Answers wanted = play(trial.without_wrap(), unused);
            for (std::size_t i = 0; i < wanted.size(); ++i) {
                if (auto* handle = std::get_if<step::HandleEvent>(&trial.recording.steps[i].action))
                    handle->result = wanted[i];
            }
        }
        if (failure.warning) {
            const cores::ExplainedWarning explained = cores::explain({&*failure.warning, 1}).at(0);
            failure.kind = explained.kind;
            failure.text = explained.text;
        }
        trial.recording.comment = failure.text;
        return {failure.kind, failure.text, number, std::move(trial.recording)};
    }

private:
    /// There is an answer for each step, up to any fault.
    using Answers = std::vector<std::optional<cores::CcResult>>;

    const std::shared_ptr<const cores::Firmware>& firmware_for(const NicSetup& setup) {
        std::shared_ptr<const cores::Firmware>& firmware = started_[setup.ports];
        if (!firmware) firmware = std::make_shared<const cores::Firmware>(image_, setup.ports, setup.threads);
        return firmware;
    }

    Answers play(const Recording& recording, std::vector<TrialFailure>& found) {
        Answers answers;
        ReplayNic replay_nic{firmware_for(recording.setup), recording.setup};
        try {
            for (const ReplayStep& step : recording.steps) {
                const ReplayNic::StepResult step_result = replay_nic.play(step);
                answers.push_back(step_result.result);
                if (!step_result.starved) continue;
                found.push_back({"starvation", "starvation",
                                 fmt::format("after these events a flow stays at {} for good, even alone "
                                             "on an idle path, where a new flow does far better",
                                             result_text(step_result.result, recording.setup.ports[0]))});
            }
        } catch (const cores::FirmwareFault& fault) {
            found.push_back(failure_of(fault));
            // Making the fault's message takes about as long as this many instructions.
            instructions_ += 200'000 + (found.back().key == "loop" ? recording.setup.budget : 0);
        }
        for (const cores::FirmwareWarning& warning : replay_nic.nic().warnings()) {
            found.push_back({.key = key_of(warning), .warning = warning});
        }
        // A checked build runs about three times the instructions of the optimised one.
        instructions_ += replay_nic.nic().nic_state().instructions * (image_->checked ? 4 : 1) +
                         100 * recording.steps.size();
        return answers;
    }

    std::shared_ptr<const cores::Image> image_;
    std::map<std::vector<Rate>, std::shared_ptr<const cores::Firmware>> started_;
    /// This counts the work so far. Unlike a time limit, it bounds a shrink in the same way on every run.
    std::uint64_t instructions_ = 0;
};

}  // namespace

StressResult search_for_failures(const std::shared_ptr<const cores::Image>& image, const Recording& base,
                                 std::uint64_t seed, std::uint64_t trials,
                                 const std::function<bool(std::uint64_t)>& go_on) {
    constexpr std::size_t most_findings = 10;
    // Firmware that fails in every trial has nothing more to show, and a failing trial is slow.
    constexpr std::size_t most_failures = 200;
    StressSearch search{image};
    const cores::Algorithm* declared = search.started(base.setup).catalog().in_slot(base.setup.slot);
    const cores::Algorithm algorithm = declared != nullptr ? *declared : cores::Algorithm{};
    StressResult result;
    std::set<std::string> known;
    for (std::size_t failures = 0;
         result.trials < trials && failures < most_failures && (!go_on || go_on(result.trials));
         ++result.trials) {
        StressTrial trial =
            StressTrial::draw(base, algorithm, seed, result.trials, image->has(PCCLAB_NEEDS_UET));
        // Showing that a flow is starved takes long, so once that is known the last step is dropped.
        if (!trial.wraps && known.contains("starvation")) trial.recording.steps.pop_back();
        result.events += count_events(trial.recording);
        std::vector<TrialFailure> found = search.examine(trial);
        failures += std::size_t{std::ranges::any_of(
            found, [](const TrialFailure& failure) { return !failure.warning && failure.kind != "wrap"; })};
        for (TrialFailure& failure : found) {
            if (result.findings.size() == most_findings || !known.insert(failure.key).second) continue;
            StressFinding finding = search.shrink(trial, std::move(failure), result.trials);
            // One line of source can be several instructions.
            if (known.insert(finding.kind + finding.text.substr(0, finding.text.find("(): "))).second)
                result.findings.push_back(std::move(finding));
        }
    }
    return result;
}

}  // namespace pcclab
