#pragma once

#include <map>
#include <set>

#include "workload/trace/trace.hpp"

namespace pcclab {

/// Pairs up the ranks' events: the k-th collective of each rank of a group, and each send with its receive.
class Matching {
public:
    /// Throws InputError, naming the file and line, where the ranks disagree. The trace must outlive this.
    explicit Matching(const Trace& trace);

    /// A rank's part in a group.
    struct Seat {
        std::uint32_t rank;
        std::uint32_t script;
        std::uint32_t slot;
    };

    /// In the group's order.
    const std::vector<Seat>& seats(std::uint32_t group) const { return seats_[group]; }
    std::size_t count(const Seat& seat) const { return collectives(seat).size(); }
    const TraceEvent& collective(const Seat& seat, std::size_t index) const;
    /// The events of the sends from one seat to a rank of the group, in order.
    const std::vector<std::uint32_t>& sends(const Seat& seat, std::uint32_t to) const;
    /// For a receive, its send's place among those.
    std::uint32_t place_of(std::uint32_t script, std::uint32_t event) const {
        return scripts_[script].places.at(event);
    }
    /// The most ranks that one of the group sends to.
    std::size_t fan_out(std::uint32_t group) const { return fan_outs_[group]; }

private:
    using Lists = std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint32_t>>;

    /// Events by slot, and by slot and peer.
    struct Index {
        std::map<std::uint32_t, std::vector<std::uint32_t>> collectives;
        Lists sends;
        Lists receives;
        std::map<std::uint32_t, std::uint32_t> places;
        std::set<std::uint32_t> uneven;
    };

    void index_script(const Script& script);
    void seat_ranks();
    const std::vector<std::uint32_t>& collectives(const Seat& seat) const;
    void check_collectives(std::uint32_t group, const Seat& seat) const;
    void match_transfers(std::uint32_t group, std::uint32_t from, std::uint32_t to);
    void check_group(std::uint32_t group);
    void check_sharing() const;
    Origin origin(const Seat& seat, const TraceEvent& event) const {
        return {trace_.scripts[seat.script].file, event.line};
    }

    const Trace& trace_;
    std::vector<Index> scripts_;
    std::vector<std::vector<Seat>> seats_;
    std::vector<std::size_t> fan_outs_;
};

inline void check_ranks_agree(const Trace& trace) {
    const Matching matching{trace};
}

}  // namespace pcclab
