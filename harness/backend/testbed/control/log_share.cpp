#include "backend/testbed/control/log_share.hpp"

namespace pcclab {
namespace {

std::uint32_t index_of_collective(const Collective* collective) {
    return collective != nullptr ? collective->id : no_index;
}

const Collective* collective_at(const Program& program, std::uint32_t index) {
    return index != no_index ? &program.collectives().at(index) : nullptr;
}

std::vector<talk::LoggedSpan> spans_to_send(const RankRole& role,
                                            const std::vector<ProgramLog::Span>& spans) {
    std::vector<talk::LoggedSpan> sent;
    for (const auto& [stream, start, end, task, collective] : spans) {
        sent.push_back({stream, start, end,
                        static_cast<std::uint32_t>(task - role.streams[stream].tasks.data()),
                        index_of_collective(collective)});
    }
    return sent;
}

std::vector<ProgramLog::Span> spans_received(const Program& program, const RankRole& role,
                                             const std::vector<talk::LoggedSpan>& sent) {
    std::vector<ProgramLog::Span> spans;
    for (const auto& [stream, start, end, task, collective] : sent) {
        spans.push_back({stream, start, end, &role.streams.at(stream).tasks.at(task),
                         collective_at(program, collective)});
    }
    return spans;
}

}  // namespace

void take_log_share(const Program& program, ProgramLog& log, HostId host, talk::JobShare& share) {
    const auto member = std::ranges::find(program.members(), host, &Program::Member::host);
    if (member == program.members().end()) return;
    share.member = static_cast<std::uint32_t>(member - program.members().begin());
    share.split = log.split(share.member);
    const ProgramLog::Watched* watched = log.watched(share.member);
    if (watched == nullptr) return;
    share.tasks = spans_to_send(program.roles()[member->role], watched->tasks);
    share.steps = spans_to_send(program.roles()[member->role], watched->steps);
    share.cut = watched->cut;
    for (const auto& [compute, exposed, communication, bytes, collective] : watched->cells) {
        share.cells.push_back({compute, exposed, communication, bytes, index_of_collective(collective)});
    }
}

void merge_log_share(const Program& program, const talk::JobShare& share, ProgramLog& log) {
    if (share.member == no_index) return;
    const RankRole& role = program.roles()[program.members().at(share.member).role];
    // The rest of a split comes from the parts of collectives, which only the coordinator has all of.
    log.split(share.member).compute = share.split.compute;
    log.split(share.member).idle = share.split.idle;
    ProgramLog::Watched* watched = log.watched(share.member);
    if (watched == nullptr) return;
    watched->tasks = spans_received(program, role, share.tasks);
    watched->steps = spans_received(program, role, share.steps);
    watched->cut = share.cut;
    for (std::size_t i = 0; i < watched->cells.size(); ++i) {
        const auto& [compute, exposed, communication, bytes, collective] = share.cells.at(i);
        watched->cells[i] = {compute, exposed, communication, bytes, collective_at(program, collective)};
    }
}

}  // namespace pcclab
