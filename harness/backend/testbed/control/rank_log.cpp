#include "backend/testbed/control/rank_log.hpp"

namespace pcclab {
namespace {

std::uint32_t index_of_collective(const Collective* collective) {
    return collective != nullptr ? collective->id : no_index;
}

const Collective* collective_at(const Program& program, std::uint32_t index) {
    return index != no_index ? &program.collectives().at(index) : nullptr;
}

std::vector<protocol::LoggedSpan> spans_to_send(const RankRole& role,
                                                const std::vector<ProgramLog::Span>& spans) {
    std::vector<protocol::LoggedSpan> sent;
    for (const auto& [stream, start, end, task, collective] : spans) {
        sent.push_back({stream, start, end,
                        static_cast<std::uint32_t>(task - role.streams[stream].tasks.data()),
                        index_of_collective(collective)});
    }
    return sent;
}

std::vector<ProgramLog::Span> spans_received(const Program& program, const RankRole& role,
                                             const std::vector<protocol::LoggedSpan>& sent) {
    std::vector<ProgramLog::Span> spans;
    for (const auto& [stream, start, end, task, collective] : sent) {
        spans.push_back({stream, start, end, &role.streams.at(stream).tasks.at(task),
                         collective_at(program, collective)});
    }
    return spans;
}

}  // namespace

void export_rank_log(const Program& program, ProgramLog& log, HostId host, protocol::JobReport& report) {
    const auto member = std::ranges::find(program.members(), host, &Program::Member::host);
    if (member == program.members().end()) return;
    report.member = static_cast<std::uint32_t>(member - program.members().begin());
    report.split = log.split(report.member);
    const ProgramLog::Watched* watched = log.watched(report.member);
    if (watched == nullptr) return;
    report.tasks = spans_to_send(program.roles()[member->role], watched->tasks);
    report.steps = spans_to_send(program.roles()[member->role], watched->steps);
    report.cut = watched->cut;
    for (const auto& [compute, exposed, communication, bytes, collective] : watched->cells) {
        report.cells.push_back({compute, exposed, communication, bytes, index_of_collective(collective)});
    }
}

void merge_rank_log(const Program& program, const protocol::JobReport& report, ProgramLog& log) {
    if (report.member == no_index) return;
    const RankRole& role = program.roles()[program.members().at(report.member).role];
    // The other fields of a split come from the parts of collectives, which only the coordinator has in full.
    log.split(report.member).compute = report.split.compute;
    log.split(report.member).idle = report.split.idle;
    ProgramLog::Watched* watched = log.watched(report.member);
    if (watched == nullptr) return;
    watched->tasks = spans_received(program, role, report.tasks);
    watched->steps = spans_received(program, role, report.steps);
    watched->cut = report.cut;
    for (std::size_t i = 0; i < watched->cells.size(); ++i) {
        const auto& [compute, exposed, communication, bytes, collective] = report.cells.at(i);
        watched->cells[i] = {compute, exposed, communication, bytes, collective_at(program, collective)};
    }
}

}  // namespace pcclab
