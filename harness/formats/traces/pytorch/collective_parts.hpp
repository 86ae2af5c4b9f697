// Makes one collective of the parts that its ranks recorded: its root, its size and an AlltoAll's splits.
#pragma once

#include "formats/traces/pytorch/torch_calls.hpp"

namespace pcclab {

/// One rank's record of a collective.
struct RankCollective {
    const TorchRank* rank;
    TorchCall* call;
    /// The rank has no record, and its call is a copy of another rank's.
    bool is_copy = false;
};

class CollectiveAssembler {
public:
    explicit CollectiveAssembler(const TorchCapture& capture) : capture_(capture) {}

    /// Takes a part for each rank of the group, in order. Throws InputError where they disagree on what
    /// TraceMatcher cannot see.
    void assemble(std::span<const RankCollective> parts);
    /// Adds a remark for each kind of thing that the records left open.
    void report(TraceInput& input) const;

private:
    void check_types(std::span<const RankCollective> parts) const;
    void settle_root(std::span<const RankCollective> parts);
    void settle_splits(std::span<const RankCollective> parts);

    const TorchCapture& capture_;
    std::size_t unknown_roots_ = 0;
    std::size_t unknown_splits_ = 0;
    std::size_t unequal_shares_ = 0;
    std::size_t splits_made_ = 0;
};

}  // namespace pcclab
