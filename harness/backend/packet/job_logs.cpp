#include "backend/packet/job_logs.hpp"

namespace pcclab {

JobLogs::JobLogs(const Scenario& scenario, fabric::Fabric& fabric) : scenario_(scenario), fabric_(fabric) {
    fabric.agree_on(batch_due_);
    for (const auto& job : scenario.jobs) {
        ProgramLog::Relay relay;
        if (!fabric.processes().is_alone())
            relay = [this, index = job->header().index](const ProgramLog::Entry& entry) {
                add({index, entry});
            };
        const Program* const program = job->rank_program();
        logs_.push_back(program != nullptr ? std::make_shared<ProgramLog>(*program, relay) : nullptr);
    }
}

void JobLogs::add(const JobEntry& entry) {
    constexpr std::size_t batch_size = 16'384;
    const std::scoped_lock lock{mutex_};
    batch_.push_back(entry);
    if (batch_.size() >= batch_size && entry.entry.kind == ProgramLog::Entry::Kind::ran)
        batch_due_.note(round_up(entry.entry.part.finished + Time{1}, fabric_.wiring().lookahead()));
}

/// In the order of time, a log's critical path is summed as soon as it would be in one process.
void JobLogs::send_batch() {
    batch_due_.reset();
    std::vector<JobEntry> all =
        fabric_.processes().join(std::exchange(batch_, {}), Processes::Audience::first);
    if (!fabric_.processes().is_first()) return;
    std::ranges::stable_sort(all, {}, [](const JobEntry& one) { return one.entry.part.finished; });
    for (const auto& [job, entry] : all) logs_[job]->take(entry);
}

void JobLogs::list_state(State& state) {
    if (!state.is_reading()) send_batch();
    for (const auto& log : logs_) {
        if (log) log->list_state(state);
    }
}

void JobLogs::finish() {
    send_batch();
    const auto list_ranks = [&](State& state, std::uint32_t owner) {
        for (std::size_t job = 0; job < logs_.size(); ++job) {
            if (!logs_[job]) continue;
            std::uint32_t index = 0;
            for (const Program::Member& member : scenario_.jobs[job]->rank_program()->members()) {
                if (fabric_.owners()[scenario_.topology().server_of(member.host)] == owner)
                    logs_[job]->list_member(state, index);
                ++index;
            }
        }
    };
    fabric_.processes().share(list_ranks, Processes::Audience::first);
}

}  // namespace pcclab
