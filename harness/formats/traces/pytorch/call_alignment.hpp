// Finds which calls of different ranks are the same call, where the ranks' records start and stop at
// different points.
#pragma once

#include "formats/traces/pytorch/torch_calls.hpp"

namespace pcclab {

using CallList = std::vector<TorchCall*>;

/// Cuts each rank's list of a group's collectives to the ones that all of the lists have. `are_whole` says
/// that the records start at the same point.
void align_collectives(std::vector<CallList>& lists, bool are_whole);

/// The transfers of one group from one rank to another, as each end recorded them.
struct TransferLists {
    CallList sends;
    CallList receives;
    bool are_whole = false;
    bool have_gaps = false;
    /// Neither end has another peer in the group, so their sequence numbers may be in step.
    bool are_exclusive = false;
    /// The group has no other ranks, so their sequence numbers are in step.
    bool are_whole_group = false;
    /// How many more sends than receives come before a collective that both ends have, if there is one.
    std::optional<std::ptrdiff_t> lead;
};

/// Cuts both lists to the transfers that both ends have.
void align_transfers(TransferLists& lists);

}  // namespace pcclab
