// The work of `firmware replay`: it plays a recording on one build of a firmware or two, and finds the first
// event at which the answers differ.
#pragma once

#include "devtools/debug_instrument.hpp"
#include "recording/recording.hpp"
#include "results/json.hpp"

namespace pcclab {

struct FirmwareBuild {
    std::string name;
    std::shared_ptr<const cores::Image> image;
};

struct ReplayRequest {
    Recording recording;
    /// The recording's path, for messages.
    std::string path;
    /// One build is compared with the recorded answers, and two with each other. GDB debugs the last.
    std::vector<FirmwareBuild> builds;
    /// Whether to skip a step that names a parameter or global which a build lacks. Otherwise it is an error.
    bool skips_unknown_names = false;
    /// Whether to report each event that matches the filter. Watching a field does that too.
    bool reports_events = false;
    DebugOptions debug;
};

/// Reads a recording, and pairs it with the builds of `sources`, or else with the firmware that it names.
/// Throws InputError.
ReplayRequest load_replay(
    const std::string& path, const std::vector<std::string>& sources,
    const std::function<std::shared_ptr<const cores::Image>(const std::string&)>& build);

/// One event, and what one build made of it.
struct ReplayedEvent {
    std::string build;
    /// The event as a line of a recording, without its answer.
    std::string event;
    cores::CcResult result;
    std::uint32_t cycles;
    /// The watched fields' names, and their values after the handler.
    std::vector<std::pair<std::string, std::int64_t>> watched;
};

/// Receives what happens during a replay, as it happens. Each member must be set.
struct ReplayListener {
    std::function<void(const std::string&)> gdb_waits;
    std::function<void(const Origin& step, const std::string& build)> skipped;
    /// Receives each entry of the firmware's log.
    std::function<void(const std::string&)> logged;
    std::function<void(const ReplayedEvent&)> replayed;
};

struct ReplayAnswer {
    /// A build's name, or "the recording".
    std::string source;
    /// This is empty if the build does not take the event's type.
    std::optional<cores::CcResult> result;
    /// The result in words, with the rate in Gb/s.
    std::string text;
};

struct ReplayDifference {
    std::size_t line;
    std::string event;
    std::array<ReplayAnswer, 2> answers;
    /// The flow's context after the event, with a row for each field and a column for each build.
    Table context;
};

/// A build left the flow starved at a step::RunAlone.
struct ReplayStarvation {
    std::size_t line;
    ReplayAnswer answer;
};

/// A replay ends at its first difference or starvation.
struct ReplayReport {
    bool passed() const { return !difference && starvations.empty(); }

    std::uint64_t events = 0;
    /// This counts the events that had two answers to compare.
    std::uint64_t compared = 0;
    /// The sources of the two answers: the recording or the first build, and the last build.
    std::array<std::string, 2> sources;
    std::optional<ReplayDifference> difference;
    std::vector<ReplayStarvation> starvations;
    std::vector<std::string> warnings;
};

/// Throws FirmwareFault, and InputError for a step or a watched field that does not fit a build.
ReplayReport compare_replay(const ReplayRequest& request, const ReplayListener& listener);

/// Returns the document of `firmware replay --json`. `events` are those that the listener received.
Json replay_json(const ReplayReport& report, std::span<const ReplayedEvent> events);

}  // namespace pcclab
