#include "workload/trace/matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr std::string_view same_run = "give every rank's whole record of one and the same run";

template <class Map, class Key>
const std::vector<std::uint32_t>& list_at(const Map& map, const Key& key) {
    static const std::vector<std::uint32_t> none;
    const auto found = map.find(key);
    return found == map.end() ? none : found->second;
}

std::string describe(const TraceEvent& event) {
    return fmt::format("{} of {}{}", name_of(event.operation), counted(event.size.count(), "byte"),
                       has_root(event.operation) ? fmt::format(" with root {}", event.peer) : "");
}

}  // namespace

Matching::Matching(const Trace& trace)
    : trace_(trace), seats_(trace.groups.size()), fan_outs_(trace.groups.size()) {
    std::size_t events = 0;
    for (const Script& script : trace.scripts) {
        if ((events += script.events.size()) > max_trace_events) {
            throw InputError({script.file},
                             fmt::format("the ranks have over {} operations", with_commas(max_trace_events)),
                             "capture fewer iterations");
        }
        index_script(script);
    }
    seat_ranks();
    for (std::uint32_t group = 0; group < seats_.size(); ++group) check_group(group);
    check_sharing();
}

void Matching::index_script(const Script& script) {
    Index& index = scripts_.emplace_back();
    for (std::uint32_t i = 0; i < script.events.size(); ++i) {
        const TraceEvent& event = script.events[i];
        if (event.kind == TraceEvent::Kind::collective) index.collectives[event.slot].push_back(i);
        if (!event.splits.empty()) index.uneven.insert(event.slot);
        if (event.kind == TraceEvent::Kind::send) index.sends[{event.slot, event.peer}].push_back(i);
        if (event.kind == TraceEvent::Kind::receive) index.receives[{event.slot, event.peer}].push_back(i);
    }
}

void Matching::seat_ranks() {
    for (std::uint32_t group = 0; group < seats_.size(); ++group) {
        const std::string name = in_quotes(trace_.groups[group].name);
        std::set<std::uint32_t> seen;
        for (const std::uint32_t rank : trace_.groups[group].ranks) {
            if (rank >= trace_.ranks.size() || !seen.insert(rank).second) {
                throw InputError(
                    {trace_.scripts.at(0).file},
                    fmt::format("group {} has rank {} twice, or there is no such rank", name, rank),
                    same_run);
            }
            const Trace::Rank& own = trace_.ranks[rank];
            const auto slot = std::ranges::find(own.groups, group) - own.groups.begin();
            seats_[group].push_back({rank, own.script, static_cast<std::uint32_t>(slot)});
        }
    }
    for (std::uint32_t rank = 0; rank < trace_.ranks.size(); ++rank) {
        const Trace::Rank& own = trace_.ranks[rank];
        for (const std::uint32_t group : own.groups) {
            if (std::ranges::count(trace_.groups[group].ranks, rank) == 1 &&
                std::ranges::count(own.groups, group) == 1)
                continue;
            throw InputError({trace_.scripts[own.script].file},
                             fmt::format("rank {} uses group {}, and is not in it once", rank,
                                         in_quotes(trace_.groups[group].name)),
                             same_run);
        }
    }
}

const std::vector<std::uint32_t>& Matching::collectives(const Seat& seat) const {
    return list_at(scripts_[seat.script].collectives, seat.slot);
}

const TraceEvent& Matching::collective(const Seat& seat, std::size_t index) const {
    return trace_.scripts[seat.script].events[collectives(seat)[index]];
}

const std::vector<std::uint32_t>& Matching::sends(const Seat& seat, std::uint32_t to) const {
    return list_at(scripts_[seat.script].sends, std::pair{seat.slot, to});
}

void Matching::check_collectives(std::uint32_t group, const Seat& seat) const {
    const Seat& first = seats_[group][0];
    const std::size_t size = seats_[group].size();
    const std::size_t common = std::min(collectives(first).size(), collectives(seat).size());
    for (std::size_t k = 0; k < common; ++k) {
        const TraceEvent& theirs = collective(first, k);
        const TraceEvent& own = collective(seat, k);
        if ((has_root(own.operation) && own.peer >= size) ||
            (!own.splits.empty() && own.splits.size() != size)) {
            throw InputError(origin(seat, own),
                             fmt::format("this {} does not fit a group of {}", describe(own), size),
                             same_run);
        }
        const bool uneven = !own.splits.empty() || !theirs.splits.empty();
        if (own.operation == theirs.operation && (uneven || own.size == theirs.size) &&
            (!has_root(own.operation) || own.peer == theirs.peer))
            continue;
        throw InputError(origin(seat, own),
                         fmt::format("collective {} of group {} is {} on rank {}, and {} on rank {} ({})",
                                     k + 1, in_quotes(trace_.groups[group].name), describe(own), seat.rank,
                                     describe(theirs), first.rank, origin(first, theirs).text()),
                         same_run);
    }
    if (collectives(first).size() == collectives(seat).size()) return;
    const auto& [shorter, longer] =
        collectives(seat).size() == common ? std::tie(seat, first) : std::tie(first, seat);
    throw InputError(
        origin(longer, collective(longer, common)),
        fmt::format("rank {} has {} on group {}, and rank {} ({}) stops after {}", longer.rank,
                    counted(collectives(longer).size(), "collective"), in_quotes(trace_.groups[group].name),
                    shorter.rank, trace_.scripts[shorter.script].file, common),
        same_run);
}

void Matching::match_transfers(std::uint32_t group, std::uint32_t from, std::uint32_t to) {
    const Seat& sender = seats_[group][from];
    const Seat& receiver = seats_[group][to];
    const std::vector<std::uint32_t>& sent = sends(sender, to);
    const auto send_at = [&](std::uint32_t place) -> const TraceEvent& {
        return trace_.scripts[sender.script].events[sent[place]];
    };
    std::map<std::uint32_t, std::deque<std::uint32_t>> by_tag;
    for (std::uint32_t place = 0; place < sent.size(); ++place) by_tag[send_at(place).tag].push_back(place);

    for (const std::uint32_t index :
         list_at(scripts_[receiver.script].receives, std::pair{receiver.slot, from})) {
        const TraceEvent& receive = trace_.scripts[receiver.script].events[index];
        std::deque<std::uint32_t>& places = by_tag[receive.tag];
        if (places.empty() || send_at(places.front()).size != receive.size) {
            throw InputError(
                origin(receiver, receive),
                fmt::format("rank {} receives {} from rank {}, which {}", receiver.rank,
                            counted(receive.size.count(), "byte"), sender.rank,
                            places.empty()
                                ? "has no send for it"
                                : fmt::format("sends {}", with_commas(send_at(places.front()).size.count()))),
                same_run);
        }
        scripts_[receiver.script].places[index] = places.front();
        places.pop_front();
    }
    for (const auto& entry : by_tag) {
        if (entry.second.empty()) continue;
        throw InputError(
            origin(sender, send_at(entry.second.front())),
            fmt::format("rank {} sends to rank {}, which has no receive for it", sender.rank, receiver.rank),
            same_run);
    }
}

/// Ranks that share a script share its program, so they must be alike in all that differs from rank to rank.
void Matching::check_sharing() const {
    std::vector<std::size_t> sharers(scripts_.size());
    for (const Trace::Rank& rank : trace_.ranks) ++sharers[rank.script];
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint32_t>> neighbours;
    for (std::uint32_t group = 0; group < seats_.size(); ++group) {
        const std::vector<Seat>& seats = seats_[group];
        const auto is_uneven = [&](const Seat& seat) {
            return scripts_[seat.script].uneven.contains(seat.slot);
        };
        if (fan_outs_[group] == 0 && std::ranges::none_of(seats, is_uneven)) continue;
        std::vector<std::uint32_t> scripts;
        for (const Seat& seat : seats) scripts.insert(scripts.end(), {seat.script, seat.slot});
        for (const Seat& seat : seats) {
            if (sharers[seat.script] == 1) continue;
            const auto& known = neighbours.try_emplace({seat.script, seat.slot}, scripts).first->second;
            if (known == scripts && std::ranges::count(seats, seat.script, &Seat::script) == 1 &&
                std::ranges::none_of(seats, is_uneven))
                continue;
            throw InputError(
                {trace_.scripts[seat.script].file},
                fmt::format("rank {} shares its script with a rank that has other peers", seat.rank),
                "give it a script of its own");
        }
    }
}

void Matching::check_group(std::uint32_t group) {
    const std::vector<Seat>& seats = seats_[group];
    std::set<std::pair<std::uint32_t, std::uint32_t>> checked;
    std::set<std::pair<std::uint32_t, std::uint32_t>> pairs;
    for (std::uint32_t own = 0; own < seats.size(); ++own) {
        const Seat& seat = seats[own];
        if (checked.emplace(seat.script, seat.slot).second) check_collectives(group, seat);
        const Index& index = scripts_[seat.script];
        for (const Lists* lists : {&index.sends, &index.receives}) {
            std::size_t peers = 0;
            for (auto entry = lists->lower_bound({seat.slot, 0});
                 entry != lists->end() && entry->first.first == seat.slot; ++entry) {
                const std::uint32_t peer = entry->first.second;
                if (peer >= seats.size()) {
                    throw InputError(origin(seat, trace_.scripts[seat.script].events[entry->second[0]]),
                                     fmt::format("a group of {} has no rank {}", seats.size(), peer),
                                     same_run);
                }
                pairs.insert(lists == &index.sends ? std::pair{own, peer} : std::pair{peer, own});
                fan_outs_[group] = std::max(fan_outs_[group], ++peers);
            }
        }
    }
    for (const auto& [from, to] : pairs) match_transfers(group, from, to);
}

}  // namespace pcclab
