#pragma once

#include <bit>
#include <span>
#include <vector>

#include "support/footprint.hpp"

namespace pcclab::fabric {

/// One key for each of a fixed set of slots, and the least of them. An update walks to the root with no
/// branch to mispredict, which a heap cannot do.
template <class Key>
class Tournament {
public:
    Tournament(std::size_t slots, Key blank) : leaves_(std::bit_ceil(slots)), nodes_(2 * leaves_, blank) {}

    Key least() const { return nodes_[1]; }
    Key at(std::size_t slot) const { return nodes_[leaves_ + slot]; }

    void set(std::size_t slot, Key winner) {
        Key* const nodes = nodes_.data();
        for (std::size_t node = leaves_ + slot; node > 1; node /= 2) {
            nodes[node] = winner;
            const Key rival = nodes[node ^ 1];
            winner = rival < winner ? rival : winner;
        }
        nodes[1] = winner;
    }

    /// For a change that keeps their order.
    std::span<Key> all_copies() { return nodes_; }
    void outline(Footprint& footprint) const { footprint.add_items(nodes_, 256); }

private:
    std::size_t leaves_;
    std::vector<Key> nodes_;
};

}  // namespace pcclab::fabric
