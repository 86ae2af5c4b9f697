// What each rank of a job does: streams of tasks that run side by side, with no barrier but the collectives.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "workload/collective/tuner.hpp"

namespace pcclab {

inline constexpr std::uint32_t no_index = UINT32_MAX;

/// A collective as a role knows it, before a member of the role gives it a communicator.
struct Exchange {
    auto operator<=>(const Exchange&) const = default;

    Operation operation;
    Bytes size;
    /// Which of the member's communicators. A role uses each on one stream only.
    std::uint32_t slot = 0;
    Parallelism parallelism = Parallelism::dp;
    std::uint32_t root = 0;
    std::shared_ptr<const Splits> splits;
};

/// A rank computes, and then takes part in the exchange.
struct RankStep {
    /// A GPU does one thing at a time, and an expert's time follows its share of the tokens.
    enum class Unit : std::uint8_t { gpu, expert, cpu };

    Time compute{};
    std::uint32_t exchange = no_index;
    /// Where its times are added up, counted from its task's `first_cell`.
    std::uint32_t cell = no_index;
    Unit unit = Unit::gpu;
};

/// What a task is, in a timeline. `backward` is both `input` and `weight`.
enum class TaskKind : std::uint8_t { other, prologue, forward, backward, input, weight, update };
inline constexpr std::array<std::string_view, 7> task_kind_names{"",  "prologue", "F",     "BW",
                                                                 "B", "W",        "update"};

struct RankTask {
    /// The first `tasks` tasks of another of the rank's streams, in the same iteration.
    struct After {
        std::uint32_t stream;
        std::uint32_t tasks;
    };

    std::vector<After> after;
    /// A run of the role's steps, which many tasks may share.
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
        /// It only receives from another stage, so to wait for it is to wait in a bubble.
        bool receives = false;
        std::vector<RankTask> tasks;
    };

    std::uint32_t exchange_index(const Exchange& exchange);
    std::uint32_t add_stream(std::string stream_name, bool receives = false);
    /// Each returns what a later task waits for. The second makes a task of one new step.
    RankTask::After add_task(std::uint32_t stream, RankTask task);
    RankTask::After add_step(std::uint32_t stream, const RankStep& step,
                             std::vector<RankTask::After> after = {});
    RankTask::After end_of(std::uint32_t stream) const {
        return {stream, static_cast<std::uint32_t>(streams[stream].tasks.size())};
    }

    std::string name;
    /// The first is the main one, whose waits are the job's exposed time.
    std::vector<Stream> streams{{"compute"}};
    std::vector<RankStep> steps;
    std::map<Exchange, std::uint32_t> exchanges;
};

inline constexpr std::uint32_t main_stream = 0;

class Program {
public:
    struct Member {
        HostId host;
        std::uint32_t role;
        /// By exchange. Null where there is nothing to send or nobody to send it to.
        std::vector<const Collective*> collectives;
        /// Compute times are multiplied by this, and an expert's also by its load.
        double slowdown = 1;
        double expert_load = 1;
    };

    /// `routes` must outlive the building of the program.
    Program(std::uint32_t job, const Tuning& tuning, const fabric::Routes& routes, std::uint32_t iterations)
        : job_(job), tuning_(tuning), routes_(&routes), iterations_(iterations) {}

    /// The same `id` and hosts give the same one. Null for fewer than two hosts.
    const Communicator* communicator(std::uint32_t id, const std::vector<HostId>& hosts);
    std::uint32_t add_role(RankRole role);
    /// `slots` are its communicators.
    Member& add_member(HostId host, std::uint32_t role, std::span<const Communicator* const> slots);

    std::uint32_t iterations() const { return iterations_; }
    const std::vector<RankRole>& roles() const { return roles_; }
    const std::vector<Member>& members() const { return members_; }
    /// The distinct ones, by id.
    const std::deque<Collective>& collectives() const { return collectives_; }
    std::int64_t times_run(const Collective& collective) const { return times_[collective.id]; }
    /// Of all ranks and iterations.
    double steps() const { return steps_; }
    /// Of the rank that computes most, in seconds, since an input may ask for more than a Time holds.
    double longest_compute_s() const;

    /// Each task's compute times are multiplied by a normal variable with mean 1 and this deviation.
    double jitter = 0;
    std::uint64_t seed = 1;
    /// How many the steps count their times in.
    std::uint32_t cells = 0;

private:
    /// One iteration of a role.
    struct Census {
        std::vector<std::int64_t> exchanges;
        double steps = 0;
        double compute_s = 0;
    };

    std::uint32_t job_;
    Tuning tuning_;
    const fabric::Routes* routes_;
    std::uint32_t iterations_;
    std::vector<RankRole> roles_;
    std::vector<Census> censuses_;
    std::vector<Member> members_;
    std::map<std::pair<std::uint32_t, std::vector<HostId>>, Communicator> communicators_;
    std::deque<Collective> collectives_;
    std::map<std::pair<const Communicator*, Exchange>, const Collective*> known_;
    std::vector<std::int64_t> times_;
    double steps_ = 0;
};

}  // namespace pcclab
