// What commands share in talking to the user. Results go to standard output, and all else to standard error.
#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <string>

#include "results/json.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

struct StoredRun;

namespace exit_status {
inline constexpr int done = 0, check_failed = 1, bad_input = 2, firmware_fault = 3, stalled = 4,
                     internal_error = 70, interrupted = 130;
}  // namespace exit_status

/// "warning: ..." on standard error.
void say(std::string_view kind, std::string_view text);
/// Each note and warning once, however many scenarios have it.
void say_remarks(std::span<const Scenario> scenarios);

/// Runs a command. What it throws becomes a message and an exit status, and with `json` a document as well.
int guarded(bool json, const std::function<int()>& command);

/// The tables and findings of finished runs.
void print_runs(std::span<const StoredRun> runs);
/// Says why any of the runs fell short, and returns the exit status that they come to.
int conclude(std::span<const StoredRun> runs);

/// On a terminal, a bar that is redrawn in place. Elsewhere, a line now and then, so that a log stays short.
class ProgressBar {
public:
    ProgressBar();
    ProgressBar(ProgressBar&&) = delete;
    ~ProgressBar();

    /// Cheap enough to ask in a loop.
    bool is_due() const { return Clock::now() >= next_; }
    void draw(double done, const std::string& detail);

private:
    using Clock = std::chrono::steady_clock;

    bool on_terminal_;
    bool drawn_ = false;
    Clock::time_point start_ = Clock::now();
    Clock::time_point next_;
};

}  // namespace pcclab
