// Max-min fair rates for fluids that come and go.
#pragma once

#include <cassert>
#include <cstdint>
#include <span>
#include <vector>

namespace pcclab::fabric {

/// A fluid is a flow with a rate and no packets. It puts `weight` times its rate on a link.
struct LinkLoad {
    std::uint32_t link;
    double weight;
};

/// A change is solved only among the fluids that it can reach through links that might be full.
class MaxMin {
public:
    using Id = std::uint32_t;

    explicit MaxMin(const std::vector<double>& capacities);

    /// `loads` name each link once, and must outlive the fluid. The id is used again after remove().
    Id add(std::span<const LinkLoad> loads);
    void remove(Id id);
    void set_capacity(std::uint32_t link, double capacity) {
        assert(free_.size() == fluids_.size() && "capacities may change only while there are no fluids");
        links_[link].capacity = capacity;
    }

    bool is_stale() const { return !touched_.empty() || !touched_links_.empty(); }
    /// Returns the fluids whose rates it worked out again, valid until the next change.
    std::span<const Id> solve();
    double rate(Id id) const { return fluids_[id].rate; }
    /// Returns the link that holds a fluid back.
    std::uint32_t bottleneck(Id id) const { return fluids_[id].bottleneck; }

private:
    struct Fluid {
        std::span<const LinkLoad> loads;
        /// For each load, this is the fluid's index among the users of that link.
        std::vector<std::uint32_t> places;
        /// The fluid would have the rate `alone` with nothing else in the way, limited by the link
        /// `narrowest`.
        double alone = 0;
        std::uint32_t narrowest = 0;
        double rate = 0;
        std::uint32_t bottleneck = 0;
        std::uint64_t visit = 0;
        bool open = false;
    };

    struct Link {
        struct User {
            Id fluid;
            /// This indexes the fluid's loads.
            std::uint32_t load;
        };

        bool may_fill() const { return users.size() > 1 && demand > capacity * (1 + 1e-9); }

        double capacity;
        std::vector<User> users;
        /// The users would put this much on the link if each were alone.
        double demand = 0;
        std::uint64_t visit = 0;
        /// While solving, `spare` is the capacity that is not yet given out, and `rising` is the weight of
        /// the fluids that are still rising.
        double spare = 0;
        double rising = 0;
    };

    /// A limit is the rate at which a link is full, or at which a fluid is as fast as it would be alone.
    struct Limit {
        bool operator>(const Limit& other) const { return level > other.level; }

        double level;
        std::uint32_t index;
        bool is_link;
    };

    void gather();
    void reach(Id id);
    void reach_link(std::uint32_t index);
    void settle(Id id, double level, std::uint32_t link);

    std::vector<Link> links_;
    std::vector<Fluid> fluids_;
    std::vector<Id> free_;
    std::vector<Id> touched_;
    std::vector<std::uint32_t> touched_links_;
    std::vector<Id> reached_;
    std::vector<std::uint32_t> reached_links_;
    std::vector<Limit> limits_;
    std::uint64_t visit_ = 0;
};

}  // namespace pcclab::fabric
