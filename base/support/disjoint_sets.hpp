// Union-find, for grouping things that are connected.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <numeric>
#include <vector>

namespace pcclab {

/// Partitions the numbers 0..count-1 into sets. A set is identified by its least member.
class DisjointSets {
public:
    explicit DisjointSets(std::size_t count) : parents_(count) {
        std::iota(parents_.begin(), parents_.end(), 0);
    }

    std::uint32_t find(std::uint32_t member) {
        assert(member < parents_.size() && "the member is below the count");
        while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
        return member;
    }

    /// Merges the sets of `a` and `b`. Returns false if they were one set already.
    bool unite(std::uint32_t a, std::uint32_t b) {
        a = find(a);
        b = find(b);
        parents_[std::max(a, b)] = std::min(a, b);
        return a != b;
    }

private:
    std::vector<std::uint32_t> parents_;
};

}  // namespace pcclab
