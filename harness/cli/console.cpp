#include "cli/console.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "backend/packet/time_estimate.hpp"
#include "results/job_alignment.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

std::string clock_text(double seconds) {
    const auto whole = static_cast<std::int64_t>(std::min(seconds, 1e7));
    return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                        : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string prefix_for(const StoredRun& run, std::span<const StoredRun> runs) {
    return runs.size() == 1 ? "" : run.label + ": ";
}

int status_of_standard_streams() {
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0)
        return std::ferror(stderr) == 0 ? exit_status::done : exit_status::bad_input;
    // A reader such as `head` that has had enough gets no message, as from any other program.
    if (pollfd output{STDOUT_FILENO, POLLOUT, 0};
        poll(&output, 1, 0) == 1 && (output.revents & POLLERR) != 0 && (output.revents & POLLHUP) == 0) {
        return 128 + SIGPIPE;
    }
    say("error",
        "cannot write to standard output, so what it holds is cut short; send it to a place that has room");
    return exit_status::bad_input;
}

}  // namespace

void say(std::string_view kind, std::string_view text) {
    // Unlike fmt::print, this does not throw, so a full disk or a closed terminal cannot end a run.
    std::fputs(fmt::format("{}: {}\n", kind, printable(text)).c_str(), stderr);
}

void say_remarks(std::span<const Scenario> scenarios) {
    std::set<std::string> said;
    const auto say_new = [&](std::string_view kind, const std::vector<std::string>& texts) {
        for (const std::string& text : texts) {
            if (said.insert(text).second) say(kind, text);
        }
    };
    for (const Scenario& scenario : scenarios) {
        say_new("note", scenario.notes);
        if (const std::optional<std::string> note = long_run_note(scenario)) say_new("note", {*note});
        say_new("warning", scenario.warnings);
    }
}

void report_error(bool json, const CommandError& error) {
    say("error", error.message);
    if (json) std::fputs(to_text({{"error", error.message}, {"status", error.status}}).c_str(), stdout);
}

int guarded(bool json, const std::function<int()>& command) {
    int status = exit_status::done;
    try {
        status = command();
    } catch (const std::exception&) {
        // Printing throws when standard output fails, and that is reported below.
        if (std::ferror(stdout) == 0) {
            const CommandError error = current_error();
            status = error.status;
            report_error(json, error);
        }
    }
    return std::max(status, status_of_standard_streams());
}

void print_runs(std::span<const StoredRun> runs) {
    fmt::print("{}\n\n{}", headline(runs[0]), figures_table(with_jobs_aligned(runs)).text());
    for (const auto& [table, left] : {std::pair{collectives_table(runs), 2U},
                                      {latencies_table(runs), 4U},
                                      {differences_table(runs), 1U},
                                      {prediction_table(runs), 1U},
                                      {expectations_table(runs), 2U}}) {
        if (!table.rows.empty()) fmt::print("\n{}", table.text(left));
    }
    std::string findings;
    for (const StoredRun& run : runs) {
        std::size_t causes_left = runs.size() == 1 ? 4 : 2;
        for (const Json& finding : run.summary.value("findings", Json::array())) {
            if (finding.contains("job") && causes_left == 0) continue;
            causes_left -= std::size_t{finding.contains("job")};
            // These kinds are left to the report, or are said as warnings.
            const std::string kind = finding.value("kind", "");
            if (kind != "hot-link" && kind != "near-pause" && !kind.starts_with("firmware-")) {
                findings += prefix_for(run, runs) + finding.value("text", "") + '\n';
            }
        }
    }
    if (!findings.empty()) fmt::print("\n{}", printable(findings));
}

int say_conclusion(const Conclusion& conclusion) {
    std::fflush(stdout);
    for (const auto& [kind, text] : conclusion.messages) say(kind, text);
    return conclusion.status;
}

ProgressBar::ProgressBar()
    : on_terminal_(isatty(STDERR_FILENO) != 0), next_(start_ + (on_terminal_ ? 300ms : 10s)) {}

ProgressBar::~ProgressBar() {
    if (drawn_ && on_terminal_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::draw(double done, const std::string& detail) {
    constexpr int width = 24;
    const Clock::time_point now = Clock::now();
    next_ = now + (on_terminal_ ? 100ms : 30s);
    drawn_ = true;
    const double elapsed = std::chrono::duration<double>(now - start_).count();
    const std::string left = done > 0 ? clock_text(elapsed * (1 - done) / done + 0.5) + " left" : "";
    const std::string filled(static_cast<std::size_t>(done * width), '#');
    const std::string line =
        fmt::format("[{:.<{}}] {:3.0f}%  {}  {}", filled, width, 100 * done, detail, left);
    std::fputs((on_terminal_ ? '\r' + line + "\x1b[K" : line + '\n').c_str(), stderr);
}

}  // namespace pcclab
