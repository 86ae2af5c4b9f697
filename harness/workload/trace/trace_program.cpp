#include "workload/trace/trace_program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "workload/trace/matching.hpp"

namespace pcclab {
namespace {

using Kind = TraceEvent::Kind;
using Waits = std::vector<RankTask::After>;

/// A role's communicator, and the stream that uses it: a group's, or that of one direction between two of its
/// ranks.
struct Channel {
    auto operator<=>(const Channel&) const = default;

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

class Compiler {
public:
    Compiler(const Trace& trace, Program& program, const std::vector<HostId>& hosts)
        : trace_(trace),
          matching_(trace),
          program_(program),
          hosts_(hosts),
          channels_(trace.scripts.size()) {}

    void compile() {
        number_groups();
        for (std::uint32_t group = 0; group < trace_.groups.size(); ++group)
            parallelisms_.push_back(guess_parallelism(group));
        std::vector<std::uint32_t> roles(trace_.scripts.size(), no_index);
        for (std::uint32_t rank = 0; rank < trace_.ranks.size(); ++rank) {
            const std::uint32_t script = trace_.ranks[rank].script;
            if (roles[script] == no_index) roles[script] = program_.add_role(role_of(rank));
            std::vector<const Communicator*> slots(channels_[script].size() + 1);
            for (const auto& [channel, stream] : channels_[script])
                slots[stream] = communicator_of(rank, channel);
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
        if (matching_.fan_out(index) != 0)
            return matching_.fan_out(index) > 2 ? Parallelism::ep : Parallelism::pp;
        const Matching::Seat& seat = matching_.seats(index)[0];
        for (std::size_t k = 0; k < matching_.count(seat); ++k) {
            if (matching_.collective(seat, k).operation == Operation::alltoall) return Parallelism::ep;
        }
        const auto [low, high] = std::ranges::minmax(group.ranks);
        return high - low + 1 == group.ranks.size() && group.ranks.size() < trace_.ranks.size()
                   ? Parallelism::tp
                   : Parallelism::dp;
    }

    const Communicator* communicator_of(std::uint32_t rank, const Channel& channel) {
        if (channel.kind == Kind::cpu) return nullptr;
        const std::uint32_t group = trace_.ranks[rank].groups[channel.slot];
        const std::vector<std::uint32_t>& ranks = trace_.groups[group].ranks;
        if (channel.kind == Kind::collective) {
            const auto [entry, added] = whole_groups_.try_emplace(group);
            if (!added) return entry->second;
            std::vector<HostId> members;
            for (const std::uint32_t member : ranks) members.push_back(hosts_[member]);
            return entry->second = program_.communicator(2 * numbers_[group], members);
        }
        const HostId own = hosts_[rank];
        const HostId other = hosts_[ranks[channel.peer]];
        if (own == other) return nullptr;
        return program_.communicator(2 * numbers_[group] + 1, channel.kind == Kind::send
                                                                  ? std::vector{own, other}
                                                                  : std::vector{other, own});
    }

    /// The k-th collective of a group. An uneven AlltoAll gathers what each rank sends.
    Exchange exchange_of(std::uint32_t group, std::size_t k, const TraceEvent& own) {
        Exchange exchange{own.operation, own.size, 0, parallelisms_[group],
                          has_root(own.operation) ? own.peer : 0};
        if (own.operation != Operation::alltoall) return exchange;
        const auto [known, added] = alltoalls_.try_emplace({group, k}, exchange);
        const std::vector<Matching::Seat>& seats = matching_.seats(group);
        if (!added || std::ranges::all_of(seats, [&](const auto& seat) {
                return matching_.collective(seat, k).splits.empty();
            })) {
            return known->second;
        }
        std::vector<std::vector<Bytes>> matrix;
        for (const Matching::Seat& seat : seats) {
            const TraceEvent& event = matching_.collective(seat, k);
            matrix.push_back(event.splits.empty()
                                 ? std::vector(seats.size(), event.size.share(std::ssize(seats)))
                                 : event.splits);
            known->second.size = std::max(
                known->second.size, std::accumulate(matrix.back().begin(), matrix.back().end(), Bytes{}));
        }
        std::shared_ptr<const Splits>& splits = matrices_[matrix];
        if (!splits) splits = std::make_shared<Splits>(Splits{.matrix = matrix});
        known->second.splits = splits;
        return known->second;
    }

    RankTask::After add_exchange(RankRole& role, std::uint32_t stream, Exchange exchange, Waits waits) const {
        exchange.slot = stream;
        return role.add_step(stream, {.exchange = role.exchange_index(exchange)}, std::move(waits));
    }

    /// A stream that receives is given all its sender's messages when it is made.
    std::uint32_t stream_for(RankRole& role, std::uint32_t rank, const TraceEvent& event) {
        if (event.kind == Kind::compute) return main_stream;
        const Trace::Rank& own = trace_.ranks[rank];
        const bool paired = event.kind == Kind::send || event.kind == Kind::receive;
        const auto [entry, added] = channels_[own.script].try_emplace(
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
        const Matching::Seat& sender = matching_.seats(group)[event.peer];
        const auto place =
            static_cast<std::uint32_t>(std::ranges::find(about.ranks, rank) - about.ranks.begin());
        for (const std::uint32_t send : matching_.sends(sender, place)) {
            add_exchange(role, entry->second, transfer(group, trace_.scripts[sender.script].events[send]),
                         {});
        }
        return entry->second;
    }

    Exchange transfer(std::uint32_t group, const TraceEvent& send) const {
        return {Operation::send, std::max(send.size, 1_B), 0,
                parallelisms_[group] == Parallelism::ep ? Parallelism::ep : Parallelism::pp};
    }

    RankRole role_of(std::uint32_t rank) {
        const Trace::Rank& own = trace_.ranks[rank];
        const Script& script = trace_.scripts[own.script];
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
                merge(waits, {{stream,
                               matching_.place_of(own.script, static_cast<std::uint32_t>(ends.size())) + 1}});
                ends.push_back(std::move(waits));
            } else if (event.kind == Kind::compute || event.kind == Kind::cpu) {
                const RankStep step{
                    .compute = event.duration,
                    .unit = event.kind == Kind::cpu ? RankStep::Unit::cpu : RankStep::Unit::gpu};
                ends.push_back({role.add_step(stream, step, std::move(waits))});
            } else {
                const std::uint32_t group = own.groups[event.slot];
                const Exchange exchange = event.kind == Kind::send
                                              ? transfer(group, event)
                                              : exchange_of(group, role.streams[stream].tasks.size(), event);
                ends.push_back({add_exchange(role, stream, exchange, std::move(waits))});
            }
        }
        Waits all;
        for (std::uint32_t stream = 1; stream < role.streams.size(); ++stream)
            all.push_back(role.end_of(stream));
        role.add_task(main_stream, {std::move(all)});
        return role;
    }

    const Trace& trace_;
    Matching matching_;
    Program& program_;
    const std::vector<HostId>& hosts_;
    /// By script: each channel's stream, which is also its slot.
    std::vector<std::map<Channel, std::uint32_t>> channels_;
    /// By group.
    std::vector<std::uint32_t> numbers_;
    std::vector<Parallelism> parallelisms_;
    std::map<std::uint32_t, const Communicator*> whole_groups_;
    std::map<std::pair<std::uint32_t, std::size_t>, Exchange> alltoalls_;
    std::map<std::vector<std::vector<Bytes>>, std::shared_ptr<const Splits>> matrices_;
};

}  // namespace

Program program_of(const Trace& trace, Program program, const std::vector<HostId>& hosts) {
    Compiler{trace, program, hosts}.compile();
    return program;
}

}  // namespace pcclab
