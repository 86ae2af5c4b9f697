#include "workload/program/rank_agent.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "support/cache_line.hpp"
#include "support/random.hpp"
#include "workload/collective/collective_run.hpp"

namespace pcclab {
namespace {

class RankAgent final : public Agent, Waiter {
public:
    RankAgent(const Program& program, const JobHeader& header, std::uint32_t index,
              std::shared_ptr<ProgramLog> log, Transport& transport, Callback finished)
        : program_(program),
          member_(program.members()[index]),
          role_(program.roles()[member_.role]),
          index_(index),
          log_(std::move(log)),
          split_(log_->split(index)),
          watched_(log_->watched(index)),
          transport_(transport),
          id_(transport.add_waiter(*this)),
          finished_(finished),
          random_(program.seed, RandomStream::jobs, (std::uint64_t{header.index} + 1) << 32 | index),
          running_(role_.streams.size()) {
        calls_.reserve(member_.collectives.size());
        for (const Collective* collective : member_.collectives) calls_.push_back({collective});
        streams_.reserve(running_);
        for (std::uint32_t stream = 0; stream < running_; ++stream) {
            streams_.push_back({std::make_unique<CollectiveRun>(transport, Callback{id_, stream})});
            ready_.insert(ready_.begin(), stream);
        }
        transport.wake_at(header.start, {id_, no_index});
    }

    JobOutcome outcome() const override {
        JobOutcome outcome{.finish = finish_, .log = log_};
        for (const StreamRun& stream : streams_) {
            if (stream.phase != Phase::communicating) continue;
            outcome.waiting.push_back(
                fmt::format("rank {} waits for {}", member_.host, stream.run->waiting()));
        }
        return outcome;
    }

    void list_state(State& state) override {
        log_->list_member(state, index_);
        for (std::size_t index = 0; index < streams_.size(); ++index) {
            StreamRun& stream = streams_[index];
            state(*stream.run, stream.phase, stream.tasks_done, stream.step, stream.pace, stream.task_start,
                  stream.arrived, stream.blocked_streams);
            state.within(stream.task, role_.streams[index].tasks);
            if (stream.phase == Phase::between_steps) continue;
            State::require(stream.step < role_.steps.size());
            stream.call = call_of(stream);
        }
        for (Call& call : calls_) state(call.runs);
        state(random_, running_, ready_, now_, gpu_free_, awaited_, awaited_since_, has_worked_, last_to_end_,
              finish_);
    }

private:
    using Logged = ProgramLog::Entry::Kind;
    enum class Phase : std::uint8_t { between_steps, computing, launching, communicating };

    /// A time, with how long the GPU had been idle by then.
    struct IdleClock {
        Time time{};
        Time idle{};
    };

    /// The collective of one of the role's calls, and how often it has finished.
    struct Call {
        const Collective* collective;
        std::uint64_t runs = 0;
    };

    struct StreamRun {
        std::unique_ptr<CollectiveRun> run;
        Phase phase = Phase::between_steps;
        /// This counts over all iterations.
        std::uint64_t tasks_done = 0;
        /// The task is null between tasks.
        const RankTask* task = nullptr;
        std::uint32_t step = 0;
        /// This is the step's call, if it has one.
        Call* call = nullptr;
        double pace = 1;
        Time task_start{};
        IdleClock arrived;
        /// The streams that wait for this one.
        std::vector<std::uint32_t> blocked_streams;
    };

    /// The token is the stream whose compute, launch or collective has ended, or no_index for the job's
    /// start.
    void resume(std::uint32_t token) override {
        // In a large job the agent has left the cache since its last turn.
        prefetch_object(*this);
        if (token != no_index) prefetch_object(streams_[token]);
        now_ = transport_.now();
        if (token == no_index) {
            log_->add({Logged::began, own_part()});
        } else {
            end_phase(token);
            advance(token);
        }
        while (!ready_.empty()) {
            const std::uint32_t stream = ready_.back();
            ready_.pop_back();
            advance(stream);
        }
        if (running_ != 0) return;
        finish_ = now_;
        log_->add({Logged::ended, own_part(), last_to_end_});
        transport_.notify(finished_);
    }

    ProgramLog::Part own_part() const { return {.member = index_, .finished = now_}; }
    IdleClock idle_clock() const { return {now_, std::max(now_, gpu_free_) - split_.compute}; }
    const RankStep& step_of(const StreamRun& stream) const { return role_.steps[stream.step]; }
    Call* call_of(const StreamRun& stream) {
        const std::uint32_t call = step_of(stream).call;
        return call == no_index ? nullptr : &calls_[call];
    }

    /// Runs the stream until it must wait.
    void advance(std::uint32_t index) {
        StreamRun& stream = streams_[index];
        while (stream.phase == Phase::between_steps && (stream.task != nullptr || begin_task(index))) {
            if (stream.step == stream.task->end_step) {
                end_task(index);
            } else {
                compute(index);
            }
        }
    }

    bool begin_task(std::uint32_t index) {
        StreamRun& stream = streams_[index];
        const std::vector<RankTask>& tasks = role_.streams[index].tasks;
        if (stream.tasks_done == tasks.size() * program_.iterations()) {
            --running_;
            return false;
        }
        const std::uint64_t iteration = stream.tasks_done / tasks.size();
        const RankTask& task = tasks[stream.tasks_done % tasks.size()];
        const auto unmet = std::ranges::find_if(task.after, [&](const RankTask::After& after) {
            return streams_[after.stream].tasks_done <
                   after.tasks + iteration * role_.streams[after.stream].tasks.size();
        });
        if (index == main_stream) wait_for(unmet == task.after.end() ? no_index : unmet->stream);
        if (unmet != task.after.end()) {
            streams_[unmet->stream].blocked_streams.push_back(index);
            return false;
        }
        stream.task = &task;
        stream.step = task.first_step;
        stream.task_start = now_;
        stream.pace = member_.slowdown;
        if (program_.jitter != 0) stream.pace *= std::max(0.0, 1 + program_.jitter * random_.normal());
        has_worked_ |= index == main_stream && task.kind != TaskKind::prologue;
        return true;
    }

    /// Notes that the main stream waits for another stream from this time on, or for none.
    void wait_for(std::uint32_t stream) {
        if (awaited_ != no_index && role_.streams[awaited_].receives && has_worked_) {
            split_.idle += idle_clock().idle - awaited_since_.idle;
        }
        awaited_ = stream;
        awaited_since_ = idle_clock();
    }

    void end_task(std::uint32_t index) {
        StreamRun& stream = streams_[index];
        if (watched_ != nullptr && stream.task->kind != TaskKind::other && now_ != stream.task_start) {
            watched_->add(watched_->tasks, {index, stream.task_start, now_, stream.task});
        }
        stream.task = nullptr;
        ++stream.tasks_done;
        last_to_end_ = index;
        for (const std::uint32_t blocked : stream.blocked_streams)
            log_->add({Logged::waited, own_part(), blocked, index});
        ready_.insert(ready_.end(), stream.blocked_streams.begin(), stream.blocked_streams.end());
        stream.blocked_streams.clear();
    }

    void compute(std::uint32_t index) {
        StreamRun& stream = streams_[index];
        const RankStep& step = step_of(stream);
        const double pace = stream.pace * (step.unit == RankStep::Unit::expert ? member_.expert_load : 1);
        const Time time = pace == 1 ? step.compute : from_seconds(to_seconds(step.compute) * pace);
        stream.phase = Phase::computing;
        stream.call = call_of(stream);
        if (time == Time{}) {
            end_phase(index);
            return;
        }
        Time end = now_ + time;
        if (step.unit != RankStep::Unit::cpu) {
            end = gpu_free_ = std::max(now_, gpu_free_) + time;
            split_.compute += time;
        }
        transport_.wake_at(end, {id_, index});
        if (watched_ == nullptr) return;
        // A placeholder's nanosecond would only fill the timeline.
        if (time > 1ns) watched_->add(watched_->steps, {index, end - time, end, stream.task});
        if (ProgramLog::Cell* cell = cell_of(stream)) cell->compute += time;
    }

    void end_phase(std::uint32_t index) {
        StreamRun& stream = streams_[index];
        __builtin_prefetch(stream.run.get());
        if (stream.phase == Phase::communicating) log_->prefetch(index_);
        const Collective* collective = stream.call != nullptr ? stream.call->collective : nullptr;
        if (collective == nullptr || stream.phase == Phase::communicating) {
            if (collective != nullptr) record(index, *collective);
            stream.phase = Phase::between_steps;
            ++stream.step;
            return;
        }
        if (stream.phase == Phase::computing) {
            stream.arrived = idle_clock();
            if (collective->method.launch != Time{}) {
                stream.phase = Phase::launching;
                transport_.wake_at(now_ + collective->method.launch, {id_, index});
                return;
            }
        }
        stream.phase = Phase::communicating;
        stream.run->start(*collective, member_.host);
    }

    void record(std::uint32_t index, const Collective& collective) {
        StreamRun& stream = streams_[index];
        IdleClock from = index == main_stream || index == awaited_ ? stream.arrived : idle_clock();
        if (index == awaited_ && awaited_since_.time > from.time) from = awaited_since_;
        const Time exposed = idle_clock().idle - from.idle;
        log_->add({Logged::ran,
                   {index_, stream.arrived.time, now_, from.time, exposed, stream.run->last_transfer()},
                   index,
                   collective.id,
                   stream.call->runs++});
        if (watched_ == nullptr) return;
        watched_->add(watched_->steps, {index, stream.arrived.time, now_, stream.task, &collective});
        if (ProgramLog::Cell* cell = cell_of(stream)) {
            *cell +=
                {.exposed = exposed, .communication = now_ - stream.arrived.time, .bytes = collective.size};
            cell->collective = &collective;
        }
    }

    ProgramLog::Cell* cell_of(const StreamRun& stream) const {
        const std::uint32_t cell = step_of(stream).cell;
        return cell == no_index || watched_->cells.empty() ? nullptr
                                                           : &watched_->cells[stream.task->first_cell + cell];
    }

    const Program& program_;
    const Program::Member& member_;
    const RankRole& role_;
    std::uint32_t index_;
    std::shared_ptr<ProgramLog> log_;
    ProgramLog::Split& split_;
    ProgramLog::Watched* watched_;
    Transport& transport_;
    WaiterId id_;
    Callback finished_;
    Random random_;
    std::vector<Call> calls_;
    std::size_t running_;
    std::vector<StreamRun> streams_;
    std::vector<std::uint32_t> ready_;
    Time now_{};
    Time gpu_free_{};
    std::uint32_t awaited_ = no_index;
    IdleClock awaited_since_;
    bool has_worked_ = false;
    std::uint32_t last_to_end_ = main_stream;
    Time finish_ = never;
};

}  // namespace

AgentFactory begin_ranks(const Program& program, const JobHeader& header, std::shared_ptr<ProgramLog> log) {
    std::unordered_map<HostId, std::uint32_t> member_of;
    for (const Program::Member& member : program.members()) member_of.emplace(member.host, member_of.size());
    return [&program, &header, member_of = std::move(member_of), log = std::move(log)](
               HostId host, Transport& transport, Callback finished) -> std::unique_ptr<Agent> {
        const auto found = member_of.find(host);
        if (found == member_of.end()) return nullptr;
        return std::make_unique<RankAgent>(program, header, found->second, log, transport, finished);
    };
}

}  // namespace pcclab
