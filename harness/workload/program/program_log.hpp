// What the ranks of one run saw. Ranks only write here, and the sums do not depend on the order in which they
// do.
#pragma once

#include <functional>
#include <mutex>

#include "workload/program/latencies.hpp"
#include "workload/program/program.hpp"

namespace pcclab {

class ProgramLog {
public:
    /// Where one rank's time went. What is left of the job's time is bubble.
    struct Split {
        Time compute{};
        /// By Parallelism: the GPU was idle for a collective that every rank had reached.
        std::array<Time, parallelism_names.size()> exposed{};
        /// The same before they had.
        Time late{};
        /// Waiting for another stage, after its own first pass.
        Time idle{};
    };

    /// One rank's part in one run of a collective.
    struct Part {
        std::uint32_t member;
        Time arrived;
        Time finished;
        /// From when, and for how long, it kept the GPU idle.
        Time exposed_from;
        Time exposed;
        HostPair last_transfer;
    };

    /// The collectives that differ only in their ranks. A latency runs from the last arrival to the last
    /// finish.
    struct Kind {
        const Collective* example;
        Latencies latencies;
        Time total{};
        /// The last transfer of the slowest run, and when that run started.
        HostPair slowest_transfer;
        Time slowest_start = never;
        Time first_start = never;
        Time last_finish{};
    };

    struct Span {
        std::uint32_t stream;
        Time start;
        Time end;
        const RankTask* task;
        /// Null for compute, or for a whole task.
        const Collective* collective = nullptr;
    };

    struct Cell {
        Time compute{};
        Time exposed{};
        Time communication{};
        Bytes bytes;
        const Collective* collective = nullptr;
    };

    /// The first rank of a role, in detail.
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
        /// Only in the first role and the last.
        std::vector<Cell> cells;
    };

    /// Takes what `add` is given, where the other ranks write to logs in other processes.
    using Relay = std::function<void(const Collective&, std::uint64_t run, const Part&)>;

    explicit ProgramLog(const Program& program, Relay relay = {});

    Split& split(std::uint32_t member) { return splits_[member]; }
    /// Null for most.
    Watched* watched(std::uint32_t member);
    /// `run` counts the times that the member has finished this collective before.
    void add(const Collective& collective, std::uint64_t run, const Part& part);

    const std::vector<Split>& splits() const { return splits_; }
    const std::vector<Kind>& kinds() const { return kinds_; }
    const Kind& kind_of(const Collective& collective) const { return kinds_[open_[collective.id].kind]; }
    const std::vector<Watched>& watched() const { return watched_; }

private:
    /// The runs of a collective that some of its ranks have finished.
    struct Open {
        std::uint32_t kind;
        std::uint64_t first = 0;
        std::vector<std::vector<Part>> runs;
    };

    void close(const Collective& collective, const std::vector<Part>& parts);

    Relay relay_;
    /// Ranks on different servers may run on different threads.
    std::mutex mutex_;
    std::vector<Split> splits_;
    std::vector<Kind> kinds_;
    std::vector<Open> open_;
    std::vector<Watched> watched_;
};

}  // namespace pcclab
