#include "workload/flow_job.hpp"
#include "state/state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace pcclab {
namespace {

/// Starts one host's flows at their times, and keeps a few messages of each posted until it ends.
class FlowAgent final : public Agent, Waiter {
public:
    FlowAgent(const FlowJob& job, std::span<const std::uint32_t> flows, Transport& transport,
              Callback finished)
        : job_(job),
          pending_(flows),
          unfinished_(flows.size()),
          transport_(transport),
          id_(transport.add_waiter(*this)),
          finished_(finished) {
        wait_for_next();
    }

    JobOutcome outcome() const override {
        JobOutcome outcome{finish_};
        for (const auto& entry : running_) {
            const Flow& flow = job_.flows()[entry.first];
            outcome.waiting.push_back(
                fmt::format("rank {} waits for its flow to rank {} to be acknowledged", flow.from, flow.to));
        }
        return outcome;
    }

    void list_state(State& state) override {
        const std::size_t left = state.value(pending_.size());
        State::require(left <= pending_.size());
        pending_ = pending_.last(left);
        state(unfinished_, firings_, running_, finish_);
    }

private:
    /// What the agent waits for. A token holds one of these, and a flow's index.
    enum Cause : std::uint8_t { start, triggered, sent, stop, causes };

    struct Running {
        Transport::Handle handle;
        Bytes unposted;
        std::uint32_t outstanding = 0;
    };

    Callback callback(Cause cause, std::uint32_t flow) { return {id_, flow * causes + cause}; }

    void wait_for_next() {
        if (pending_.empty() || job_.triggers().waits(pending_.front())) return;
        transport_.wake_at(job_.header().start + job_.flows()[pending_.front()].start,
                           callback(start, pending_.front()));
    }

    void resume(std::uint32_t token) override {
        const std::uint32_t flow = token / causes;
        if (token % causes == start) {
            begin(flow);
            pending_ = pending_.subspan(1);
            return wait_for_next();
        }
        if (token % causes == triggered) return begin(flow);
        Running& running = running_.at(flow);
        if (token % causes == stop) {
            transport_.close(running.handle);
        } else if (--running.outstanding != 0 || running.unposted != Bytes{}) {
            fill(running);
            return;
        }
        running_.erase(flow);
        for (const std::uint32_t next : job_.triggers().finish(flow, firings_))
            transport_.wake_at(transport_.now(), callback(triggered, next));
        if (--unfinished_ == 0) {
            finish_ = transport_.now();
            transport_.notify(finished_);
        }
    }

    void begin(std::uint32_t index) {
        const Flow& flow = job_.flows()[index];
        Running& running = running_[index] = {
            transport_.open_send(job_.connection(index), callback(sent, index)), flow.size};
        post(running);
        fill(running);
        if (flow.until != never) transport_.wake_at(job_.header().start + flow.until, callback(stop, index));
    }

    void post(Running& running) {
        const Bytes size = std::min(running.unposted, transport_.largest_message(running.handle));
        running.unposted -= size;
        ++running.outstanding;
        transport_.post_send(running.handle, size);
    }

    void fill(Running& running) {
        constexpr std::uint32_t depth = 4;
        while (running.unposted != Bytes{} && running.outstanding < depth) post(running);
    }

    const FlowJob& job_;
    std::span<const std::uint32_t> pending_;
    std::size_t unfinished_;
    FlowTriggers::Firings firings_;
    std::map<std::uint32_t, Running> running_;
    Transport& transport_;
    WaiterId id_;
    Callback finished_;
    Time finish_ = never;
};

}  // namespace

FlowJob::FlowJob(JobHeader header, std::vector<Flow> flows, FlowTriggers triggers)
    : Job(std::move(header)), flows_(std::move(flows)), triggers_(std::move(triggers)) {
    for (std::uint32_t index = 0; index < flows_.size(); ++index) {
        std::vector<std::uint32_t>& own = by_source_[flows_[index].from];
        turns_.push_back(flows_[index].from + static_cast<std::uint32_t>(own.size()));
        own.push_back(index);
    }
    for (auto& entry : by_source_) {
        std::ranges::stable_sort(entry.second, {}, [&](std::uint32_t index) {
            return triggers_.waits(index) ? never : flows_[index].start;
        });
    }
}

Connection FlowJob::connection(std::uint32_t flow) const {
    const Flow& entry = flows_[flow];
    return {.job = header().index,
            .id = flow,
            .from = entry.from,
            .to = entry.to,
            .via = entry.from,
            .turn = turns_[flow],
            .priority = entry.priority,
            .one_sided = true};
}

AgentFactory FlowJob::begin() const {
    return [this](HostId host, Transport& transport, Callback finished) -> std::unique_ptr<Agent> {
        const auto found = by_source_.find(host);
        if (found == by_source_.end()) return nullptr;
        return std::make_unique<FlowAgent>(*this, found->second, transport, finished);
    };
}

bool FlowJob::demand(const DemandSink& sink) const {
    for (std::uint32_t index = 0; index < flows_.size(); ++index) sink(connection(index), flows_[index].size);
    return true;
}

}  // namespace pcclab
