// What the ranks of one run saw. Ranks only write here, and the sums do not depend on the order in which they
// do.
#pragma once

#include <functional>
#include <mutex>

#include "state/state.hpp"
#include "support/cache_line.hpp"
#include "workload/latency_histogram.hpp"
#include "workload/program/critical_path.hpp"
#include "workload/program/program.hpp"

namespace pcclab {

class ProgramLog {
public:
    /// Where one rank's time went. What is left of the job's time is bubble.
    struct Split {
        Time compute{};
        /// The GPU was idle for a collective that every rank had reached.
        ByParallelism<Time> exposed{};
        /// The GPU was idle for a collective that some rank had not reached yet.
        Time late{};
        /// The GPU waited for another stage, after its own first pass.
        Time idle{};
    };

    /// One rank's part in one run of a collective.
    struct Part {
        std::uint32_t member;
        Time arrived;
        Time finished;
        /// From when, and for how long, the collective kept the GPU idle.
        Time exposed_from;
        Time exposed;
        HostPair last_transfer;
    };

    /// The figures of the collectives that differ only in their ranks. A latency runs from the last rank's
    /// arrival to the last rank's finish.
    struct CollectiveStats {
        /// Adds one run. Of equally slow runs the earliest counts as the slowest, in whatever order they
        /// come.
        void add(Time start, Time finish, HostPair last_transfer);

        const Collective* example;
        LatencyHistogram latencies;
        Time total{};
        /// The last transfer of the slowest run, and when that run started.
        HostPair slowest_transfer;
        Time slowest_start = never;
    };

    /// The runs of one collective that all of its ranks have finished.
    struct FinishedRuns {
        std::uint64_t count = 0;
        Time first_start{};
        Time last_finish{};
        /// This is the sum of their latencies.
        double total_s = 0;
    };

    /// A task or a step in a timeline.
    struct Span {
        std::uint32_t stream;
        Time start;
        Time end;
        const RankTask* task;
        /// This is null for compute, and for a whole task.
        const Collective* collective = nullptr;
    };

    /// The times of one column of one line of a workload, as in SimAI's EndToEnd.csv.
    struct Cell {
        /// Adds the times and the bytes. The sum names a collective only if this cell did.
        Cell& operator+=(const Cell& other) {
            compute += other.compute;
            exposed += other.exposed;
            communication += other.communication;
            bytes += other.bytes;
            return *this;
        }

        Time compute{};
        Time exposed{};
        Time communication{};
        Bytes bytes;
        const Collective* collective = nullptr;
    };

    /// The first rank of each role is logged in detail. A list keeps `room` spans, and `cut` says that more
    /// came.
    struct Watched {
        void add(std::vector<Span>& list, const Span& span) {
            if (list.size() < room) {
                list.push_back(span);
            } else {
                cut = true;
            }
        }

        std::uint32_t member;
        std::size_t room;
        std::vector<Span> tasks;
        std::vector<Span> steps;
        bool cut = false;
        /// Only the first role and the last have cells.
        std::vector<Cell> cells;
    };

    /// What a rank tells the log. Every entry has `part.member`, and its time in `part.finished`.
    struct Entry {
        /// The rank began the job, its stream finished a collective, its stream waited for another, or it
        /// ended the job on this stream.
        enum class Kind : std::uint8_t { began, ran, waited, ended };

        Kind kind;
        Part part;
        std::uint32_t stream = 0;
        /// This is the collective's id, or the stream that was waited for.
        std::uint32_t subject = 0;
        /// The member had finished that collective this many times before.
        std::uint64_t run = 0;
    };

    /// Where the ranks are in several processes, add() passes each entry to a relay, for the log that has
    /// them all.
    using Relay = std::function<void(const Entry&)>;

    explicit ProgramLog(const Program& program, Relay relay = {});

    Split& split(std::uint32_t member) { return splits_[member]; }
    /// Returns null unless the member is logged in detail.
    Watched* watched(std::uint32_t member);
    void add(const Entry& entry) { relay_ ? relay_(entry) : take(entry); }
    /// Call this a little before adding an entry of the member's.
    void prefetch(std::uint32_t member) const {
        __builtin_prefetch(&paths_[member * most_streams_]);
        prefetch_object(splits_[member]);
    }
    /// Each member's entries must come in their order.
    void take(const Entry& entry);

    /// The first lists what the entries have added. The second lists what a rank writes by itself.
    void list_state(State& state);
    void list_member(State& state, std::uint32_t member);

    /// The critical path ends on this member at this time. In a job that was cut off, that is where its
    /// latest whole collective ended.
    struct PathEnd {
        Time time{-1};
        std::uint32_t member = 0;
        PathLink link;
    };
    const PathEnd& path_end() const { return path_end_; }

    const std::vector<Split>& splits() const { return splits_; }
    const std::vector<CollectiveStats>& stats() const { return stats_; }
    const FinishedRuns& runs_of(const Collective& collective) const { return open_[collective.id].finished; }
    /// Returns the latencies of all the collectives of one traffic class.
    LatencyHistogram latencies_of(Parallelism traffic_class) const;
    const std::vector<Watched>& watched() const { return watched_; }

private:
    struct OpenRun {
        std::vector<Part> parts;
        std::shared_ptr<PathStep> step;
    };

    /// The runs of a collective that some of its ranks have finished, and others have not.
    struct OpenRuns {
        std::uint32_t stats;
        FinishedRuns finished;
        std::vector<OpenRun> runs;
    };

    PathLink add_run(const Entry& entry, PathLink before);
    void add_finish(std::uint32_t member, Time time, PathLink before);
    void close(const Collective& collective, OpenRun& run);

    const Program& program_;
    Relay relay_;
    /// Each stream of each member has the last collective that its progress has depended on. Each member has
    /// room for as many as any has.
    std::size_t most_streams_ = 0;
    std::vector<PathLink> paths_;
    /// Ranks on different servers may run on different threads.
    std::mutex mutex_;
    std::vector<Split> splits_;
    std::vector<CollectiveStats> stats_;
    std::vector<OpenRuns> open_;
    std::vector<Watched> watched_;
    PathEnd path_end_;
    /// The path ends where a rank finished, and not only a collective.
    bool has_finish_ = false;
};

}  // namespace pcclab
