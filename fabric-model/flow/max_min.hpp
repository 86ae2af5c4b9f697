// Max-min fair rates for fluids that come and go. A fluid is traffic with one rate, and a weight on each of
// its links.
//
// Rates are max-min fair when they fit the links, and no fluid can go faster without slowing one that is no
// faster. Progressive filling finds them: all rates rise together from 0, and when a link is full, its fluids
// stay at that level while the others go on rising. A heap of levels gives the next link to fill.
//
// Most changes touch a small part of a fabric. A link cannot fill if its fluids would fit even at the rates
// that each has alone, and such a link passes no change on. So solve() starts from the fluids that came and
// the links that others left, follows only links that might fill, and fills again only what it reaches.
#pragma once

#include <cassert>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace pcclab::fabric {

/// A fluid puts `weight` times its rate on a link.
struct LinkLoad {
    std::uint32_t link;
    double weight;
};

class MaxMin {
public:
    using Id = std::uint32_t;

    explicit MaxMin(const std::vector<double>& capacities);

    /// The loads must name each link once, and outlive the fluid. An id is used again after remove(). The
    /// fluid goes no faster than `most_rate`, however free its links are.
    Id add(std::span<const LinkLoad> loads, double most_rate = INFINITY);
    void remove(Id id);
    /// No fluid may be using the link.
    void set_capacity(std::uint32_t link, double capacity) {
        assert(links_[link].users.empty() && "no fluid uses the link");
        links_[link].capacity = capacity;
    }

    bool is_stale() const { return !touched_.empty() || !touched_links_.empty(); }
    /// Returns the fluids whose rates it worked out again. The list is valid until the next change.
    std::span<const Id> solve();
    /// Returns about what solve() would give a fluid that has been added since. It looks only at that fluid's
    /// links.
    double guess_rate(Id id) const;
    double rate(Id id) const { return fluids_[id].rate; }
    /// Returns the link that holds a fluid back.
    std::uint32_t bottleneck(Id id) const { return fluids_[id].bottleneck; }
    /// These return the rate that a fluid has with nothing else in the way, and the link that sets it.
    double rate_alone(Id id) const { return fluids_[id].alone; }
    std::uint32_t narrowest(Id id) const { return fluids_[id].narrowest; }
    std::size_t users(std::uint32_t link) const { return links_[link].users.size(); }
    Id user(std::uint32_t link, std::size_t index) const { return links_[link].users[index].fluid; }

private:
    struct Fluid {
        std::span<const LinkLoad> loads;
        /// The fluid's index among the users of each of its links.
        std::vector<std::uint32_t> places;
        /// The fluid's rate with nothing else in the way, and the link that sets that rate.
        double alone = 0;
        std::uint32_t narrowest = 0;
        double rate = 0;
        std::uint32_t bottleneck = 0;
        std::uint64_t visit = 0;
        bool is_rising = false;
    };

    struct Link {
        struct User {
            Id fluid;
            /// The index of this link among the fluid's loads.
            std::uint32_t load;
        };

        bool may_fill() const { return users.size() > 1 && demand > capacity * (1 + 1e-9); }

        double capacity;
        std::vector<User> users;
        /// The load that the users would put on the link if each had the rate that it has alone.
        double demand = 0;
        std::uint64_t visit = 0;
        /// While solving, these are the capacity not yet given out, and the weight of the fluids that are
        /// still rising.
        double spare = 0;
        double rising_weight = 0;
        /// While solving, this is the load of the fluid that was fixed last, which is the fastest.
        double last_load = 0;
        /// The last solve() that reached the link left its fastest fluid this load, or left this much spare
        /// if that is more. The link then had this many users.
        double offer = 0;
        std::size_t users_when_solved = 0;
    };

    /// The level at which a link is full, or at which a fluid is as fast as it would be alone.
    struct Limit {
        bool operator>(const Limit& other) const { return level > other.level; }

        double level;
        std::uint32_t index;
        bool is_link;
    };

    void find_affected();
    void reach(Id id);
    void reach_link(std::uint32_t index);
    void fix_rate(Id id, double level, std::uint32_t link);

    std::vector<Link> links_;
    std::vector<Fluid> fluids_;
    std::vector<Id> free_;
    std::vector<Id> touched_;
    std::vector<std::uint32_t> touched_links_;
    std::vector<Id> reached_;
    std::vector<std::uint32_t> reached_links_;
    std::vector<Limit> limits_;
    /// Each solve() has a number, with which it marks the fluids and links that it has reached.
    std::uint64_t visit_ = 0;
};

}  // namespace pcclab::fabric
