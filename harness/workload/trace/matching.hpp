// Checks that the ranks of a trace agree, and finds which of their events belong together.
#pragma once

#include <map>
#include <set>

#include "workload/trace/trace.hpp"

namespace pcclab {

/// Pairs up the ranks' events: the k-th collective of each rank of a group, and each send with its receive.
class TraceMatcher {
public:
    /// Throws InputError, naming the file and line, where the ranks disagree. The trace must outlive this.
    explicit TraceMatcher(const Trace& trace);

    /// A rank of a group, with its script and the slot by which that script knows the group.
    struct Member {
        std::uint32_t rank;
        std::uint32_t script;
        std::uint32_t slot;
    };

    /// Returns a group's members in the group's order.
    const std::vector<Member>& members(std::uint32_t group) const { return members_[group]; }
    /// Returns the events in which a member takes part in a collective of the group, in order.
    const std::vector<std::uint32_t>& collectives(const Member& member) const;
    std::size_t count(const Member& member) const { return collectives(member).size(); }
    const TraceEvent& collective(const Member& member, std::size_t index) const;
    /// Returns the events in which a member sends to a rank of the group, in order.
    const std::vector<std::uint32_t>& sends(const Member& member, std::uint32_t to) const;
    /// Returns the index in sends() of the send that a receive matches.
    std::uint32_t place_of(std::uint32_t script, std::uint32_t event) const {
        return scripts_[script].places.at(event);
    }
    /// Returns the most peers that one rank of the group sends to or receives from.
    std::size_t fan_out(std::uint32_t group) const { return fan_outs_[group]; }

private:
    using Lists = std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint32_t>>;

    /// One script's events, listed by slot, or by slot and peer.
    struct Index {
        std::map<std::uint32_t, std::vector<std::uint32_t>> collectives;
        Lists sends;
        Lists receives;
        std::map<std::uint32_t, std::uint32_t> places;
        std::set<std::uint32_t> uneven;
    };

    void index_script(const TraceScript& script);
    void list_members();
    void check_collectives(std::uint32_t group, const Member& member) const;
    void match_transfers(std::uint32_t group, std::uint32_t from, std::uint32_t to);
    void check_group(std::uint32_t group);
    void check_sharing() const;
    Origin origin(const Member& member, const TraceEvent& event) const {
        return {trace_.scripts[member.script].file, event.line};
    }

    const Trace& trace_;
    std::vector<Index> scripts_;
    std::vector<std::vector<Member>> members_;
    std::vector<std::size_t> fan_outs_;
};

inline void check_ranks_agree(const Trace& trace) {
    const TraceMatcher matcher{trace};
}

}  // namespace pcclab
