// What commands share in talking to the user. Results go to standard output, and all else to standard error.
#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <string>

#include "experiment/runner/exit_status.hpp"
#include "results/json.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Prints "KIND: TEXT" on standard error.
void say(std::string_view kind, std::string_view text);
/// Says each note and warning once, however many scenarios have it.
void say_remarks(std::span<const Scenario> scenarios);

/// Says the error, and with `json` prints it as a document too.
void report_error(bool json, const CommandError& error);
/// Runs a command. What it throws becomes a message and an exit status, and with `json` a document as well.
/// A failed write to standard output or standard error gives a status that is not 0.
int guarded(bool json, const std::function<int()>& command);

/// Prints the tables and findings of finished runs.
void print_runs(std::span<const StoredRun> runs);
/// Says the conclusion's messages, and returns its exit status.
int say_conclusion(const Conclusion& conclusion);

/// On a terminal, the bar is redrawn in place. Elsewhere it prints a line now and then, so that a log stays
/// short.
class ProgressBar {
public:
    ProgressBar();
    ProgressBar(ProgressBar&&) = delete;
    ~ProgressBar();

    /// Whether it is time to draw again. This is cheap enough to ask in a loop.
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
