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

TraceMatcher::TraceMatcher(const Trace& trace)
    : trace_(trace), members_(trace.groups.size()), fan_outs_(trace.groups.size()) {
    std::size_t events = 0;
    for (const TraceScript& script : trace.scripts) {
        if ((events += script.events.size()) > max_trace_events) {
            throw InputError({script.file},
                             fmt::format("the ranks have over {} operations", with_commas(max_trace_events)),
                             "capture fewer iterations");
        }
        index_script(script);
    }
    list_members();
    for (std::uint32_t group = 0; group < members_.size(); ++group) check_group(group);
    check_sharing();
}

void TraceMatcher::index_script(const TraceScript& script) {
    Index& index = scripts_.emplace_back();
    for (std::uint32_t i = 0; i < script.events.size(); ++i) {
        const TraceEvent& event = script.events[i];
        if (event.kind == TraceEvent::Kind::collective) index.collectives[event.slot].push_back(i);
        if (!event.splits.empty()) index.uneven.insert(event.slot);
        if (event.kind == TraceEvent::Kind::send) index.sends[{event.slot, event.peer}].push_back(i);
        if (event.kind == TraceEvent::Kind::receive) index.receives[{event.slot, event.peer}].push_back(i);
    }
}

void TraceMatcher::list_members() {
    std::vector<std::size_t> slots_filled(trace_.ranks.size());
    for (std::uint32_t group = 0; group < members_.size(); ++group) {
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
            members_[group].push_back({rank, own.script, static_cast<std::uint32_t>(slot)});
            slots_filled[rank] += std::size_t{slot != std::ssize(own.groups)};
        }
    }
    for (std::uint32_t rank = 0; rank < trace_.ranks.size(); ++rank) {
        const Trace::Rank& own = trace_.ranks[rank];
        if (slots_filled[rank] == own.groups.size()) continue;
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

const std::vector<std::uint32_t>& TraceMatcher::collectives(const Member& member) const {
    return list_at(scripts_[member.script].collectives, member.slot);
}

const TraceEvent& TraceMatcher::collective(const Member& member, std::size_t index) const {
    return trace_.scripts[member.script].events[collectives(member)[index]];
}

const std::vector<std::uint32_t>& TraceMatcher::sends(const Member& member, std::uint32_t to) const {
    return list_at(scripts_[member.script].sends, std::pair{member.slot, to});
}

void TraceMatcher::check_collectives(std::uint32_t group, const Member& member) const {
    const Member& first = members_[group][0];
    const std::size_t size = members_[group].size();
    const std::size_t common = std::min(collectives(first).size(), collectives(member).size());
    for (std::size_t k = 0; k < common; ++k) {
        const TraceEvent& theirs = collective(first, k);
        const TraceEvent& own = collective(member, k);
        if ((has_root(own.operation) && own.peer >= size) ||
            (!own.splits.empty() && own.splits.size() != size)) {
            throw InputError(origin(member, own),
                             fmt::format("this {} does not fit a group of {}", describe(own), size),
                             same_run);
        }
        const bool uneven = !own.splits.empty() || !theirs.splits.empty();
        if (own.operation == theirs.operation && (uneven || own.size == theirs.size) &&
            (!has_root(own.operation) || own.peer == theirs.peer))
            continue;
        throw InputError(origin(member, own),
                         fmt::format("collective {} of group {} is {} on rank {}, and {} on rank {} ({})",
                                     k + 1, in_quotes(trace_.groups[group].name), describe(own), member.rank,
                                     describe(theirs), first.rank, origin(first, theirs).text()),
                         same_run);
    }
    if (collectives(first).size() == collectives(member).size()) return;
    const auto& [shorter, longer] =
        collectives(member).size() == common ? std::tie(member, first) : std::tie(first, member);
    throw InputError(
        origin(longer, collective(longer, common)),
        fmt::format("rank {} has {} on group {}, and rank {} ({}) stops after {}", longer.rank,
                    counted(collectives(longer).size(), "collective"), in_quotes(trace_.groups[group].name),
                    shorter.rank, trace_.scripts[shorter.script].file, common),
        same_run);
}

void TraceMatcher::match_transfers(std::uint32_t group, std::uint32_t from, std::uint32_t to) {
    const Member& sender = members_[group][from];
    const Member& receiver = members_[group][to];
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
void TraceMatcher::check_sharing() const {
    std::vector<std::size_t> sharers(scripts_.size());
    for (const Trace::Rank& rank : trace_.ranks) ++sharers[rank.script];
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint32_t>> neighbours;
    for (std::uint32_t group = 0; group < members_.size(); ++group) {
        const std::vector<Member>& members = members_[group];
        const auto is_uneven = [&](const Member& member) {
            return scripts_[member.script].uneven.contains(member.slot);
        };
        if (fan_outs_[group] == 0 && std::ranges::none_of(members, is_uneven)) continue;
        std::vector<std::uint32_t> scripts;
        for (const Member& member : members) scripts.insert(scripts.end(), {member.script, member.slot});
        for (const Member& member : members) {
            if (sharers[member.script] == 1) continue;
            const auto& known = neighbours.try_emplace({member.script, member.slot}, scripts).first->second;
            if (known == scripts && std::ranges::count(members, member.script, &Member::script) == 1 &&
                std::ranges::none_of(members, is_uneven))
                continue;
            throw InputError(
                {trace_.scripts[member.script].file},
                fmt::format("rank {} shares its script with a rank that has other peers", member.rank),
                "give it a script of its own");
        }
    }
}

void TraceMatcher::check_group(std::uint32_t group) {
    const std::vector<Member>& members = members_[group];
    std::set<std::pair<std::uint32_t, std::uint32_t>> checked;
    std::set<std::pair<std::uint32_t, std::uint32_t>> pairs;
    for (std::uint32_t own = 0; own < members.size(); ++own) {
        const Member& member = members[own];
        if (checked.emplace(member.script, member.slot).second) check_collectives(group, member);
        const Index& index = scripts_[member.script];
        for (const Lists* lists : {&index.sends, &index.receives}) {
            std::size_t peers = 0;
            for (auto entry = lists->lower_bound({member.slot, 0});
                 entry != lists->end() && entry->first.first == member.slot; ++entry) {
                const std::uint32_t peer = entry->first.second;
                if (peer >= members.size()) {
                    throw InputError(origin(member, trace_.scripts[member.script].events[entry->second[0]]),
                                     fmt::format("a group of {} has no rank {}", members.size(), peer),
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
