#include "workload/program/rank.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "support/random.hpp"
#include "workload/collective/collective_run.hpp"

namespace pcclab {
namespace {

/// Box and Muller's.
double normal(Random& random) {
    const double radius = std::sqrt(random.exponential(2));
    return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

class Rank final : public Agent, Waiter {
public:
    Rank(const Program& program, const JobHeader& header, std::uint32_t index,
         std::shared_ptr<ProgramLog> log, Transport& transport, Callback finished)
        : program_(program),
          member_(program.members()[index]),
          role_(program.roles()[member_.role]),
          index_(index),
          log_(std::move(log)),
          split_(log_->split(index)),
          watched_(log_->watched(index)),
          transport_(transport),
          finished_(finished),
          random_(program.seed, Stream::jobs, (std::uint64_t{header.index} + 1) << 32 | index),
          runs_(member_.collectives.size()),
          running_(role_.streams.size()) {
        streams_.reserve(running_);
        for (std::uint32_t stream = 0; stream < running_; ++stream) {
            streams_.push_back({CollectiveRun{member_.host, transport, {this, stream}}});
            ready_.insert(ready_.begin(), stream);
        }
        transport.wake_at(header.start, {this, no_index});
    }

    void report(JobOutcome& outcome) const override {
        outcome.finish = std::max(outcome.finish, finish_);
        outcome.log = log_;
        for (const StreamRun& stream : streams_) {
            if (stream.state != State::communicating) continue;
            outcome.waiting.push_back(
                fmt::format("rank {} waits for {}", member_.host, stream.run.waiting()));
        }
    }

private:
    enum class State : std::uint8_t { between_steps, computing, launching, communicating };

    /// A time, with how long the GPU had been idle by then.
    struct Moment {
        Time time{};
        Time idle{};
    };

    struct StreamRun {
        CollectiveRun run;
        State state = State::between_steps;
        /// Over all iterations.
        std::uint64_t tasks_done = 0;
        /// Null between tasks.
        const RankTask* task = nullptr;
        std::uint32_t step = 0;
        double pace = 1;
        Time task_start{};
        Moment arrived;
        /// The streams that wait for this one.
        std::vector<std::uint32_t> waiters;
    };

    /// The token is the stream whose phase has ended, or no_index for the job's start.
    void resume(std::uint32_t token) override {
        now_ = transport_.now();
        if (token != no_index) {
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
        finished_();
    }

    Moment moment() const { return {now_, std::max(now_, gpu_free_) - split_.compute}; }
    const RankStep& step_of(const StreamRun& stream) const { return role_.steps[stream.step]; }

    /// Runs the stream until it must wait.
    void advance(std::uint32_t index) {
        StreamRun& stream = streams_[index];
        while (stream.state == State::between_steps && (stream.task != nullptr || begin_task(index))) {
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
            streams_[unmet->stream].waiters.push_back(index);
            return false;
        }
        stream.task = &task;
        stream.step = task.first_step;
        stream.task_start = now_;
        stream.pace = member_.slowdown;
        if (program_.jitter != 0) stream.pace *= std::max(0.0, 1 + program_.jitter * normal(random_));
        has_worked_ |= index == main_stream && task.kind != TaskKind::prologue;
        return true;
    }

    /// The main stream now waits for another stream, or for none.
    void wait_for(std::uint32_t stream) {
        if (awaited_ != no_index && role_.streams[awaited_].receives && has_worked_) {
            split_.idle += moment().idle - awaited_since_.idle;
        }
        awaited_ = stream;
        awaited_since_ = moment();
    }

    void end_task(std::uint32_t index) {
        StreamRun& stream = streams_[index];
        if (watched_ != nullptr && stream.task->kind != TaskKind::other && now_ != stream.task_start) {
            watched_->add(watched_->tasks, {index, stream.task_start, now_, stream.task});
        }
        stream.task = nullptr;
        ++stream.tasks_done;
        ready_.insert(ready_.end(), stream.waiters.begin(), stream.waiters.end());
        stream.waiters.clear();
    }

    void compute(std::uint32_t index) {
        StreamRun& stream = streams_[index];
        const RankStep& step = step_of(stream);
        const double pace = stream.pace * (step.unit == RankStep::Unit::expert ? member_.expert_load : 1);
        const Time time = pace == 1 ? step.compute : from_seconds(to_seconds(step.compute) * pace);
        stream.state = State::computing;
        if (time == Time{}) {
            end_phase(index);
            return;
        }
        Time end = now_ + time;
        if (step.unit != RankStep::Unit::cpu) {
            end = gpu_free_ = std::max(now_, gpu_free_) + time;
            split_.compute += time;
        }
        transport_.wake_at(end, {this, index});
        if (watched_ == nullptr) return;
        // A placeholder's nanosecond would only fill the timeline.
        if (time > 1ns) watched_->add(watched_->steps, {index, end - time, end, stream.task});
        if (ProgramLog::Cell* cell = cell_of(stream)) cell->compute += time;
    }

    void end_phase(std::uint32_t index) {
        StreamRun& stream = streams_[index];
        const std::uint32_t exchange = step_of(stream).exchange;
        const Collective* collective = exchange == no_index ? nullptr : member_.collectives[exchange];
        if (collective == nullptr || stream.state == State::communicating) {
            if (collective != nullptr) record(index, *collective);
            stream.state = State::between_steps;
            ++stream.step;
            return;
        }
        if (stream.state == State::computing) {
            stream.arrived = moment();
            if (collective->method.overhead != Time{}) {
                stream.state = State::launching;
                transport_.wake_at(now_ + collective->method.overhead, {this, index});
                return;
            }
        }
        stream.state = State::communicating;
        stream.run.start(*collective);
    }

    void record(std::uint32_t index, const Collective& collective) {
        const StreamRun& stream = streams_[index];
        Moment from = index == main_stream || index == awaited_ ? stream.arrived : moment();
        if (index == awaited_ && awaited_since_.time > from.time) from = awaited_since_;
        const Time exposed = moment().idle - from.idle;
        log_->add(collective, runs_[step_of(stream).exchange]++,
                  {index_, stream.arrived.time, now_, from.time, exposed, stream.run.last_transfer()});
        if (watched_ == nullptr) return;
        watched_->add(watched_->steps, {index, stream.arrived.time, now_, stream.task, &collective});
        if (ProgramLog::Cell* cell = cell_of(stream)) {
            cell->exposed += exposed;
            cell->communication += now_ - stream.arrived.time;
            cell->bytes += collective.size;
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
    Callback finished_;
    Random random_;
    /// How often each exchange has finished.
    std::vector<std::uint64_t> runs_;
    std::size_t running_;
    std::vector<StreamRun> streams_;
    std::vector<std::uint32_t> ready_;
    Time now_{};
    Time gpu_free_{};
    std::uint32_t awaited_ = no_index;
    Moment awaited_since_;
    bool has_worked_ = false;
    Time finish_ = never;
};

}  // namespace

std::unique_ptr<Agent> make_rank(const Program& program, const JobHeader& header, std::uint32_t member,
                                 std::shared_ptr<ProgramLog> log, Transport& transport, Callback finished) {
    return std::make_unique<Rank>(program, header, member, std::move(log), transport, finished);
}

}  // namespace pcclab
