// What the coordinator and the ranks tell each other, in the order in which they do.
#pragma once

#include <variant>

#include "backend/testbed/launch/channel.hpp"
#include "backend/testbed/verbs/verbs_transport.hpp"
#include "results/run_record.hpp"
#include "workload/program/program_log.hpp"

namespace pcclab::talk {

/// To a rank that ssh started, which may share no files with the coordinator.
struct ScenarioMessage {
    HostId rank = 0;
    /// scenario.toml, and those that it names.
    std::map<std::string, std::string> files;
};

struct Hello {
    HostId rank = 0;
    std::string host;
    /// Its scenario's settings and files, by name.
    std::map<std::string, std::string> outline;
};

/// Among the ranks of its host.
struct LocalRank {
    std::uint32_t turn = 0;
    std::uint32_t neighbours = 1;
};

struct PortFound {
    RankPlace place;
    bool sends = false;
};

struct RankConfig {
    QpTerms terms;
    /// It is the one that reads its port's counters and holds its settings.
    bool keeps_port = false;
    /// How many ranks send through that port.
    std::uint32_t senders = 1;
};

/// From a rank, by the peer that each is for. To a rank, by the peer that each is from.
struct Addresses {
    PeerAddresses peers;
};

struct Connected {};

/// A rank answers with its steady clock, in nanoseconds.
struct ClockReading {
    std::int64_t nanoseconds = 0;
};

/// On the rank's steady clock.
struct StartTime {
    std::int64_t nanoseconds = 0;
};

/// Running totals, or levels, at some times.
struct SampleRows {
    struct Column {
        std::string panel;
        std::string name;
    };

    std::vector<Column> columns;
    std::vector<Time> times;
    /// Row after row.
    std::vector<double> values;
};

struct CollectivePart {
    std::uint32_t job;
    std::uint32_t collective;
    std::uint64_t run;
    ProgramLog::Part part;
};

/// What is new since the last. They come a few times a second, so that little is lost with a rank.
struct Progress {
    /// By job: when this rank's part ended. 0 if it has none, and `never` if it goes on.
    std::vector<Time> finishes;
    /// Something was completed since the last, or a timer is running.
    bool is_moving = false;
    bool has_reached_duration = false;
    std::vector<SendQpCounts> tallies;
    std::vector<CollectivePart> parts;
    SampleRows own;
    SampleRows port;
};

struct Heartbeat {};

/// A rank cannot go on, or its run was interrupted.
struct ErrorMessage {
    /// Only counts once the run has started. Until then, all trouble is the user's to mend.
    fabric::Ending::Kind kind = fabric::Ending::Kind::stalled;
    std::string message;
    std::optional<HostId> peer;
};

struct Stop {};

/// A ProgramLog's span or cell, with indices for its pointers.
struct LoggedSpan {
    std::uint32_t stream;
    Time start;
    Time end;
    std::uint32_t task;
    std::uint32_t collective;
};

struct LoggedCell {
    Time compute;
    Time exposed;
    Time communication;
    Bytes bytes;
    std::uint32_t collective;
};

struct JobShare {
    std::vector<std::string> waiting;
    /// no_index unless the rank ran a program.
    std::uint32_t member = no_index;
    ProgramLog::Split split;
    std::vector<LoggedSpan> tasks;
    std::vector<LoggedSpan> steps;
    std::vector<LoggedCell> cells;
    bool cut = false;
};

struct FinalReport {
    TestbedRank rank;
    std::vector<JobShare> jobs;
    FirmwareCounts firmware;
    std::vector<std::pair<std::string, std::string>> warnings;
    std::string log;
    /// A recording of the handler that faulted.
    std::string fault;
};

struct Shutdown {
    /// The exit status, and why it is not 0.
    int status = 0;
    std::string message;
};

using Message =
    std::variant<ScenarioMessage, Hello, LocalRank, PortFound, RankConfig, Addresses, Connected, ClockReading,
                 StartTime, Progress, Heartbeat, ErrorMessage, Stop, FinalReport, Shutdown>;

std::string encode(const Message& message);
/// Throws ChannelLost.
Message decode(const std::string& frame);

/// The statuses that a Shutdown may carry, which are the command line's.
inline constexpr int status_refused = 2, status_fault = 3, status_stalled = 4, status_interrupted = 130;
/// Between two Progress reports, and between two Heartbeats.
inline constexpr Time report_period = 200ms;

}  // namespace pcclab::talk
