#include "workload/program/program.hpp"

#include <algorithm>
#include <cassert>

namespace pcclab {

std::uint32_t RankRole::call_index(const CollectiveCall& call) {
    return calls.try_emplace(call, calls.size()).first->second;
}

std::uint32_t RankRole::add_stream(std::string stream_name, bool receives) {
    streams.push_back({std::move(stream_name), receives});
    return static_cast<std::uint32_t>(streams.size() - 1);
}

RankTask::After RankRole::add_task(std::uint32_t stream, RankTask task) {
    streams[stream].tasks.push_back(std::move(task));
    return end_of(stream);
}

RankTask::After RankRole::add_step(std::uint32_t stream, const RankStep& step,
                                   std::vector<RankTask::After> after) {
    const auto index = static_cast<std::uint32_t>(steps.size());
    steps.push_back(step);
    return add_task(stream, {std::move(after), index, index + 1});
}

std::uint32_t Program::add_role(RankRole role) {
    // Many tasks share a run of steps, so count the tasks that start and end at each step.
    std::vector<std::int64_t> change(role.steps.size() + 1);
    RoleTotals& totals = totals_.emplace_back(RoleTotals{std::vector<std::int64_t>(role.calls.size())});
    for (const RankRole::Stream& stream : role.streams) {
        for (const RankTask& task : stream.tasks) {
            ++change[task.first_step];
            --change[task.end_step];
        }
    }
    std::int64_t uses = 0;
    for (std::size_t index = 0; index < role.steps.size(); ++index) {
        const RankStep& step = role.steps[index];
        uses += change[index];
        totals.steps += static_cast<double>(uses);
        totals.compute_s += static_cast<double>(uses) * to_seconds(step.compute);
        if (step.call != no_index) totals.calls[step.call] += uses;
    }
    roles_.push_back(std::move(role));
    return static_cast<std::uint32_t>(roles_.size() - 1);
}

Program::Member& Program::add_member(HostId host, std::uint32_t role,
                                     std::span<const Communicator* const> slots) {
    const RoleTotals& totals = totals_[role];
    Member& member =
        members_.emplace_back(Member{host, role, std::vector<const Collective*>(totals.calls.size())});
    steps_ += totals.steps * iterations_;
    for (const auto& [call, index] : roles_[role].calls) {
        assert(call.slot < slots.size() && "the member has each slot that its role uses");
        const Communicator* group = slots[call.slot];
        if (group == nullptr || call.size == Bytes{} || totals.calls[index] == 0) continue;
        member.collectives[index] = &collective(call, *group, totals.calls[index] * iterations_);
    }
    return member;
}

double Program::longest_compute_s() const {
    double longest = 0;
    for (const Member& member : members_) {
        longest = std::max(
            longest, totals_[member.role].compute_s * member.slowdown * std::max(1.0, member.expert_load));
    }
    return longest * iterations_;
}

}  // namespace pcclab
