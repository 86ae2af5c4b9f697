// What each rank of a job does. As on a GPU, a rank has streams that run side by side, and each is a queue of
// tasks. A task may wait for tasks of other streams, and is a series of steps: some compute, and then perhaps
// a collective. Nothing but the collectives holds the ranks together.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "workload/collective/collective_set.hpp"

namespace pcclab {

inline constexpr std::uint32_t no_index = UINT32_MAX;

/// A rank computes, and then makes the call if there is one.
struct RankStep {
    /// A GPU does one thing at a time, and an expert's time follows its share of the tokens.
    enum class Unit : std::uint8_t { gpu, expert, cpu };

    Time compute{};
    std::uint32_t call = no_index;
    /// The step's times are added up in this cell of the log, counted from its task's `first_cell`.
    std::uint32_t cell = no_index;
    Unit unit = Unit::gpu;
};

/// What a task is called in a timeline. `backward` computes both the `input` and the `weight` gradients.
enum class TaskKind : std::uint8_t { other, prologue, forward, backward, input, weight, update };
inline constexpr auto task_kind_names = std::to_array<Named<TaskKind>>({
    {TaskKind::other, ""},
    {TaskKind::prologue, "prologue"},
    {TaskKind::forward, "F"},
    {TaskKind::backward, "BW"},
    {TaskKind::input, "B"},
    {TaskKind::weight, "W"},
    {TaskKind::update, "update"},
});

/// One item in a stream's queue, such as one pass of a micro-batch.
struct RankTask {
    /// A task waits for the first `tasks` tasks of another of the rank's streams, in the same iteration.
    struct After {
        std::uint32_t stream;
        std::uint32_t tasks;
    };

    std::vector<After> after;
    /// The task is this range of the role's steps, which many tasks may share.
    std::uint32_t first_step = 0;
    std::uint32_t end_step = 0;
    TaskKind kind = TaskKind::other;
    std::uint32_t microbatch = 0;
    std::uint32_t chunk = 0;
    std::uint32_t first_cell = 0;
};

/// The program that some ranks share, such as those of one pipeline stage.
struct RankRole {
    struct Stream {
        std::string name;
        /// The stream only receives from another stage, so to wait for it is to wait in a bubble.
        bool receives = false;
        std::vector<RankTask> tasks;
    };

    std::uint32_t call_index(const CollectiveCall& call);
    std::uint32_t add_stream(std::string stream_name, bool receives = false);
    /// These two return what a later task can wait for. add_step() makes a task of one new step.
    RankTask::After add_task(std::uint32_t stream, RankTask task);
    RankTask::After add_step(std::uint32_t stream, const RankStep& step,
                             std::vector<RankTask::After> after = {});
    RankTask::After end_of(std::uint32_t stream) const {
        return {stream, static_cast<std::uint32_t>(streams[stream].tasks.size())};
    }

    std::string name;
    /// The first stream is the main one, whose waits are the job's exposed time.
    std::vector<Stream> streams{{"compute"}};
    std::vector<RankStep> steps;
    std::map<CollectiveCall, std::uint32_t> calls;
};

inline constexpr std::uint32_t main_stream = 0;

class Program : public CollectiveSet {
public:
    /// One rank of the job.
    struct Member {
        HostId host;
        std::uint32_t role;
        /// The collective for each of the role's calls. It is null where there is nothing to send, or nobody
        /// to send it to.
        std::vector<const Collective*> collectives;
        /// Compute times are multiplied by this, and an expert's also by its load.
        double slowdown = 1;
        double expert_load = 1;
    };

    Program(CollectiveSet empty, std::uint32_t iterations)
        : CollectiveSet(std::move(empty)), iterations_(iterations) {}

    std::uint32_t add_role(RankRole role);
    /// `slots` are the member's communicators.
    Member& add_member(HostId host, std::uint32_t role, std::span<const Communicator* const> slots);

    std::uint32_t iterations() const { return iterations_; }
    const std::vector<RankRole>& roles() const { return roles_; }
    const std::vector<Member>& members() const { return members_; }
    /// Returns the number of steps of all ranks and iterations.
    double steps() const { return steps_; }
    /// Returns the compute time of the rank that has most. It is in seconds, since an input may ask for more
    /// than a Time holds.
    double longest_compute_s() const;

    /// Each task's compute times are multiplied by a normal variable with mean 1 and this deviation.
    double jitter = 0;
    std::uint64_t seed = 1;
    /// The number of cells in which the steps add up their times.
    std::uint32_t cells = 0;

private:
    /// What one iteration of a role comes to: how often it makes each call, its steps, and its compute time.
    struct RoleTotals {
        std::vector<std::int64_t> calls;
        double steps = 0;
        double compute_s = 0;
    };

    std::uint32_t iterations_;
    std::vector<RankRole> roles_;
    std::vector<RoleTotals> totals_;
    std::vector<Member> members_;
    double steps_ = 0;
};

}  // namespace pcclab
