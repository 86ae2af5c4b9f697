#include "workload/program_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "workload/collective_run.hpp"

namespace pcclab {
namespace {

class Rank final : public Agent, Waiter {
public:
    Rank(const ProgramJob& job, std::uint32_t rank, HostId host, Transport& transport, Callback finished)
        : job_(job), rank_(rank), host_(host), transport_(transport), finished_(finished) {
        for (std::uint32_t stream = 0; stream < job.streams(); ++stream) {
            streams_.push_back({CollectiveRun{host, transport, {this, stream}}});
        }
        transport.wake_at(job.header().start, {this, job.streams()});
    }

    void report(JobOutcome& outcome) const override {
        outcome.finish = std::max(outcome.finish, finish_);
        if (finish_ != never) {
            outcome.bubble = std::max(outcome.bubble, finish_ - job_.header().start - computed_);
        }
        for (std::size_t i = 0; i < latencies_.size(); ++i) outcome.latencies[i].add(latencies_[i]);
        for (const Stream& stream : streams_) {
            if (stream.state == State::communicating) {
                outcome.waiting.push_back(fmt::format("rank {} waits for {}", host_, stream.run.waiting()));
            }
        }
    }

private:
    enum class State : std::uint8_t { between_steps, computing, communicating, ended };

    struct Stream {
        CollectiveRun run;
        State state = State::between_steps;
        std::uint64_t steps_done = 0;
        Step step;
        Time since{};
    };

    /// The token is the stream whose compute or collective has ended, or one more than the last for the job's
    /// start.
    void resume(std::uint32_t token) override {
        if (token < streams_.size()) end_phase(streams_[token]);
        // Steps that take no time may release other streams, so go round until nothing moves.
        for (bool moved = true; moved;) {
            moved = false;
            for (std::uint32_t stream = 0; stream < streams_.size(); ++stream) {
                while (start_step(stream)) moved = true;
            }
        }
        if (std::ranges::all_of(streams_,
                                [](const Stream& stream) { return stream.state == State::ended; })) {
            finish_ = transport_.now();
            finished_();
        }
    }

    bool start_step(std::uint32_t index) {
        Stream& stream = streams_[index];
        if (stream.state != State::between_steps) return false;
        const std::optional<Step> step = job_.step(rank_, index, stream.steps_done);
        if (!step) stream.state = State::ended;
        if (!step || streams_[step->after.stream].steps_done < step->after.steps) return false;

        stream.step = *step;
        stream.state = State::computing;
        computed_ += step->compute;
        if (step->compute == Time{}) {
            end_phase(stream);
        } else {
            transport_.wake_at(transport_.now() + step->compute, {this, index});
        }
        return true;
    }

    void end_phase(Stream& stream) {
        if (stream.state == State::computing && stream.step.collective) {
            stream.state = State::communicating;
            stream.since = transport_.now();
            stream.run.start(*stream.step.collective);
            return;
        }
        if (stream.state == State::communicating) {
            latencies_[static_cast<std::size_t>(stream.step.traffic_class)].add(transport_.now() -
                                                                                stream.since);
        }
        stream.state = State::between_steps;
        ++stream.steps_done;
    }

    const ProgramJob& job_;
    std::uint32_t rank_;
    HostId host_;
    Transport& transport_;
    Callback finished_;
    std::deque<Stream> streams_;
    Time computed_{};
    Time finish_ = never;
    decltype(JobOutcome::latencies) latencies_;
};

void add_demand(const Collective& collective, HostId host, std::int64_t times, const DemandSink& sink) {
    for (std::uint32_t channel = 0; channel < collective.channels(); ++channel) {
        std::vector<Lane> lanes;
        for (std::uint32_t batch = 0; !(lanes = collective.batch(host, channel, batch)).empty(); ++batch) {
            for (const Lane& lane : lanes) {
                if (lane.sent() != Bytes{}) {
                    sink(*lane.out,
                         lane.sent() * std::min(times, (Flow::endless.count() - 1) / lane.sent().count()));
                }
            }
        }
    }
}

}  // namespace

ProgramJob::ProgramJob(JobHeader header, std::vector<HostId> hosts)
    : Job(std::move(header)), hosts_(std::move(hosts)) {
    for (std::uint32_t rank = 0; rank < hosts_.size(); ++rank) rank_of_[hosts_[rank]] = rank;
}

std::unique_ptr<Agent> ProgramJob::place(HostId host, Transport& transport, Callback finished) const {
    const auto found = rank_of_.find(host);
    return found == rank_of_.end() ? nullptr
                                   : std::make_unique<Rank>(*this, found->second, host, transport, finished);
}

void ProgramJob::demand(const DemandSink& sink) const {
    for (std::uint32_t rank = 0; rank < hosts_.size(); ++rank) {
        // In the order in which they first come: an order by address would differ from run to run.
        std::vector<std::pair<Collective, std::int64_t>> distinct;
        std::map<Collective, std::size_t> place;
        for (std::uint32_t stream = 0; stream < streams(); ++stream) {
            for (std::uint64_t index = 0; const auto next = step(rank, stream, index); ++index) {
                if (!next->collective) continue;
                const auto [entry, added] = place.try_emplace(*next->collective, distinct.size());
                if (added) distinct.emplace_back(*next->collective, 0);
                ++distinct[entry->second].second;
            }
        }
        for (const auto& [collective, times] : distinct) add_demand(collective, hosts_[rank], times, sink);
    }
}

std::optional<Step> CollectiveJob::step(std::uint32_t /*rank*/, std::uint32_t /*stream*/,
                                        std::uint64_t index) const {
    if (index >= shape_.iterations) return std::nullopt;
    return Step{.collective = Collective{shape_.operation, shape_.size, &group_}};
}

}  // namespace pcclab
