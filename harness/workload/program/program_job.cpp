#include "workload/program/program_job.hpp"

#include "workload/collective/phases.hpp"
#include "workload/program/rank.hpp"

namespace pcclab {

ProgramJob::ProgramJob(JobHeader header, Program program)
    : Job(std::move(header)), program_(std::move(program)) {
    for (const Program::Member& member : program_.members())
        member_of_.emplace(member.host, member_of_.size());
}

Placer ProgramJob::begin() const {
    return begin(std::make_shared<ProgramLog>(program_));
}

Placer ProgramJob::begin(std::shared_ptr<ProgramLog> log) const {
    return [this, log = std::move(log)](HostId host, Transport& transport, Callback finished) {
        const auto found = member_of_.find(host);
        return found == member_of_.end()
                   ? nullptr
                   : make_rank(program_, header(), found->second, log, transport, finished);
    };
}

void ProgramJob::demand(const DemandSink& sink) const {
    for (const Collective& collective : program_.collectives()) {
        for (const Phase& phase : phases_of(collective)) {
            for (const auto& [connection, size] : phase.transfers) {
                sink(connection, size * std::min(program_.times_run(collective),
                                                 (Flow::endless.count() - 1) / size.count()));
            }
        }
    }
}

}  // namespace pcclab
