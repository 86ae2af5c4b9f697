#include "workload/trace/trace_program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <numeric>
#include <set>

#include "workload/trace/matching.hpp"

namespace pcclab {
namespace {

using Kind = TraceEvent::Kind;
using Waits = std::vector<RankTask::After>;

/// Names one of a role's streams, each of which has a communicator of its own: a group's, or that of one
/// direction between two of the group's ranks.
struct StreamKey {
    auto operator<=>(const StreamKey&) const = default;

    Kind kind;
    std::uint32_t slot;
    std::uint32_t peer;
};

/// Keeps only the latest wait for each stream.
void merge(Waits& waits, const Waits& more) {
    for (const RankTask::After& wait : more) {
        const auto found = std::ranges::find(waits, wait.stream, &RankTask::After::stream);
        if (found == waits.end()) {
            waits.push_back(wait);
        } else {
            found->tasks = std::max(found->tasks, wait.tasks);
        }
    }
}

class TraceCompiler {
public:
    TraceCompiler(const Trace& trace, Program& program, const std::vector<HostId>& hosts)
        : trace_(trace), matcher_(trace), program_(program), hosts_(hosts), streams_(trace.scripts.size()) {}

    void compile() {
        number_groups();
        for (std::uint32_t group = 0; group < trace_.groups.size(); ++group)
            parallelisms_.push_back(guess_parallelism(group));
        std::vector<std::uint32_t> roles(trace_.scripts.size(), no_index);
        for (std::uint32_t rank = 0; rank < trace_.ranks.size(); ++rank) {
            const std::uint32_t script = trace_.ranks[rank].script;
            if (roles[script] == no_index) roles[script] = program_.add_role(role_of(rank));
            std::vector<const Communicator*> slots(streams_[script].size() + 1);
            for (const auto& [key, stream] : streams_[script]) slots[stream] = communicator_of(rank, key);
            program_.add_member(hosts_[rank], roles[script], slots);
        }
    }

private:
    /// Groups that have a rank in common get different numbers.
    void number_groups() {
        std::vector<std::set<std::uint32_t>> taken(trace_.ranks.size());
        for (const Trace::Group& group : trace_.groups) {
            std::uint32_t number = 0;
            while (group.ranks.size() > 1 && std::ranges::any_of(group.ranks, [&](std::uint32_t rank) {
                       return taken[rank].contains(number);
                   }))
                ++number;
            if (2 * number >= max_communicator_ids) {
                throw InputError({trace_.scripts[0].file},
                                 fmt::format("over {} groups overlap", max_communicator_ids / 2),
                                 "capture a part of the run that uses fewer");
            }
            for (const std::uint32_t rank : group.ranks) taken[rank].insert(number);
            numbers_.push_back(number);
        }
    }

    Parallelism guess_parallelism(std::uint32_t index) const {
        const Trace::Group& group = trace_.groups[index];
        if (group.parallelism || group.ranks.empty()) return group.parallelism.value_or(Parallelism::dp);
        if (matcher_.fan_out(index) != 0)
            return matcher_.fan_out(index) > 2 ? Parallelism::ep : Parallelism::pp;
        const TraceMatcher::Member& member = matcher_.members(index)[0];
        for (std::size_t k = 0; k < matcher_.count(member); ++k) {
            if (matcher_.collective(member, k).operation == Operation::alltoall) return Parallelism::ep;
        }
        const auto [low, high] = std::ranges::minmax(group.ranks);
        return high - low + 1 == group.ranks.size() && group.ranks.size() < trace_.ranks.size()
                   ? Parallelism::tp
                   : Parallelism::dp;
    }

    const Communicator* communicator_of(std::uint32_t rank, const StreamKey& key) {
        if (key.kind == Kind::cpu) return nullptr;
        const std::uint32_t group = trace_.ranks[rank].groups[key.slot];
        const std::vector<std::uint32_t>& ranks = trace_.groups[group].ranks;
        if (key.kind == Kind::collective) {
            const auto [entry, added] = whole_groups_.try_emplace(group);
            if (!added) return entry->second;
            std::vector<HostId> members;
            for (const std::uint32_t member : ranks) members.push_back(hosts_[member]);
            return entry->second = program_.communicator(2 * numbers_[group], members);
        }
        const HostId own = hosts_[rank];
        const HostId other = hosts_[ranks[key.peer]];
        if (own == other) return nullptr;
        return program_.communicator(2 * numbers_[group] + 1, key.kind == Kind::send
                                                                  ? std::vector{own, other}
                                                                  : std::vector{other, own});
    }

    /// Returns the k-th collective of a group. An uneven AlltoAll gathers what each rank sends into one
    /// matrix.
    CollectiveCall call_of(std::uint32_t group, std::size_t k, const TraceEvent& own) {
        CollectiveCall call{own.operation, own.size, 0, parallelisms_[group],
                            has_root(own.operation) ? own.peer : 0};
        if (own.operation != Operation::alltoall) return call;
        const auto [known, added] = alltoalls_.try_emplace({group, k}, call);
        const std::vector<TraceMatcher::Member>& members = matcher_.members(group);
        if (!added || std::ranges::all_of(members, [&](const auto& member) {
                return matcher_.collective(member, k).splits.empty();
            })) {
            return known->second;
        }
        std::vector<std::vector<Bytes>> matrix;
        for (const TraceMatcher::Member& member : members) {
            const TraceEvent& event = matcher_.collective(member, k);
            matrix.push_back(event.splits.empty()
                                 ? std::vector(members.size(), event.size.share(std::ssize(members)))
                                 : event.splits);
            known->second.size = std::max(
                known->second.size, std::accumulate(matrix.back().begin(), matrix.back().end(), Bytes{}));
        }
        std::shared_ptr<const AllToAllSplits>& splits = matrices_[matrix];
        if (!splits) splits = std::make_shared<AllToAllSplits>(AllToAllSplits{.matrix = matrix});
        known->second.splits = splits;
        return known->second;
    }

    RankTask::After add_call(RankRole& role, std::uint32_t stream, CollectiveCall call, Waits waits) const {
        call.slot = stream;
        return role.add_step(stream, {.call = role.call_index(call)}, std::move(waits));
    }

    /// A stream that receives is given all its sender's messages when it is made.
    std::uint32_t stream_for(RankRole& role, std::uint32_t rank, const TraceEvent& event) {
        if (event.kind == Kind::compute) return main_stream;
        const Trace::Rank& own = trace_.ranks[rank];
        const bool paired = event.kind == Kind::send || event.kind == Kind::receive;
        const auto [entry, added] = streams_[own.script].try_emplace(
            {event.kind, event.kind == Kind::cpu ? 0 : event.slot, paired ? event.peer : 0});
        if (!added) return entry->second;
        if (event.kind == Kind::cpu) return entry->second = role.add_stream("CPU");

        const std::uint32_t group = own.groups[event.slot];
        const Trace::Group& about = trace_.groups[group];
        if (!paired) return entry->second = role.add_stream("group " + about.name);
        const bool receives = event.kind == Kind::receive;
        entry->second =
            role.add_stream(fmt::format("{} rank {}", receives ? "from" : "to", about.ranks[event.peer]),
                            receives && parallelisms_[group] != Parallelism::ep);
        if (!receives) return entry->second;
        const TraceMatcher::Member& sender = matcher_.members(group)[event.peer];
        const auto place =
            static_cast<std::uint32_t>(std::ranges::find(about.ranks, rank) - about.ranks.begin());
        for (const std::uint32_t send : matcher_.sends(sender, place)) {
            add_call(role, entry->second, transfer(group, trace_.scripts[sender.script].events[send]), {});
        }
        return entry->second;
    }

    CollectiveCall transfer(std::uint32_t group, const TraceEvent& send) const {
        return {Operation::send, std::max(send.size, 1_B), 0,
                parallelisms_[group] == Parallelism::ep ? Parallelism::ep : Parallelism::pp};
    }

    RankRole role_of(std::uint32_t rank) {
        const Trace::Rank& own = trace_.ranks[rank];
        const TraceScript& script = trace_.scripts[own.script];
        RankRole role{fmt::format("rank {}", rank)};
        std::vector<Waits> ends;
        for (const TraceEvent& event : script.events) {
            Waits waits;
            for (const std::uint32_t earlier : event.after) merge(waits, ends[earlier]);
            const std::uint32_t stream = stream_for(role, rank, event);
            if (script.sequential && stream != main_stream) {
                if (!waits.empty()) role.add_task(main_stream, {std::move(waits)});
                waits = {role.end_of(main_stream)};
            }
            if (event.kind == Kind::receive) {
                merge(waits,
                      {{stream, matcher_.place_of(own.script, static_cast<std::uint32_t>(ends.size())) + 1}});
                ends.push_back(std::move(waits));
            } else if (event.kind == Kind::compute || event.kind == Kind::cpu) {
                const RankStep step{
                    .compute = event.duration,
                    .unit = event.kind == Kind::cpu ? RankStep::Unit::cpu : RankStep::Unit::gpu};
                ends.push_back({role.add_step(stream, step, std::move(waits))});
            } else {
                const std::uint32_t group = own.groups[event.slot];
                const CollectiveCall call = event.kind == Kind::send
                                                ? transfer(group, event)
                                                : call_of(group, role.streams[stream].tasks.size(), event);
                ends.push_back({add_call(role, stream, call, std::move(waits))});
            }
        }
        Waits all;
        for (std::uint32_t stream = 1; stream < role.streams.size(); ++stream)
            all.push_back(role.end_of(stream));
        role.add_task(main_stream, {std::move(all)});
        return role;
    }

    const Trace& trace_;
    TraceMatcher matcher_;
    Program& program_;
    const std::vector<HostId>& hosts_;
    /// Each script's streams. A stream's index is also the slot of its communicator.
    std::vector<std::map<StreamKey, std::uint32_t>> streams_;
    /// These two have an entry for each group.
    std::vector<std::uint32_t> numbers_;
    std::vector<Parallelism> parallelisms_;
    std::map<std::uint32_t, const Communicator*> whole_groups_;
    std::map<std::pair<std::uint32_t, std::size_t>, CollectiveCall> alltoalls_;
    std::map<std::vector<std::vector<Bytes>>, std::shared_ptr<const AllToAllSplits>> matrices_;
};

}  // namespace

Program program_of(const Trace& trace, Program program, const std::vector<HostId>& hosts) {
    assert(program.members().empty() && "the program is empty");
    assert(hosts.size() >= trace.ranks.size() && "each rank has a host");
    TraceCompiler{trace, program, hosts}.compile();
    return program;
}

}  // namespace pcclab
