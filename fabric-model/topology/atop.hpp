// The template over which ATOP searches (Yan et al., SIGCOMM 2025): layers of nodes, joined block by block
// and within themselves. Layer 0 is the hosts.
#pragma once

#include "topology/generators.hpp"

namespace pcclab::fabric {

struct AtopPlan {
    /// Each layer is cut into equal blocks. Block b of the lower meets block b mod `upper_blocks` of the
    /// upper, and its node x links to the `fanout` nodes from x * fanout on, round and round.
    struct Between {
        std::uint32_t lower = 0;
        std::uint32_t upper = 1;
        std::uint32_t lower_blocks = 1;
        std::uint32_t upper_blocks = 1;
        std::uint32_t fanout = 1;
        Rate rate;
    };

    /// For m from 1 to `links`, the node at X links to the one whose coordinate t is
    /// step[t] m + sum over r of matrix[r][t] X[r] + offset[t], modulo that dimension's size.
    struct Rule {
        std::uint32_t links = 1;
        std::vector<std::int64_t> step;
        std::vector<std::vector<std::int64_t>> matrix;
        std::vector<std::int64_t> offset;
    };

    /// Treats a layer as a grid, with the first dimension counting fastest. Duplicate links merge, and no
    /// node links to itself.
    struct Within {
        std::uint32_t layer = 0;
        std::vector<std::uint32_t> sizes;
        std::vector<Rule> rules;
        Rate rate;
    };

    /// The number of nodes in each layer, with the hosts first.
    std::vector<std::uint32_t> layers;
    std::vector<Between> between;
    std::vector<Within> within;
};

Topology atop(const LinkParameters& params, const AtopPlan& plan);

}  // namespace pcclab::fabric
