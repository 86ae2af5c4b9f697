// The KV memory of one TP group, in blocks.
#pragma once

#include <map>
#include <unordered_map>

#include "workload/inference/request.hpp"

namespace pcclab {

inline constexpr std::int64_t kv_block_tokens = 16;

/// Requests share the pieces of a prefix. A piece that nobody holds stays until its room is needed, and the
/// one that has been unused for longest goes first.
class KvCache {
public:
    using Pieces = std::span<const std::uint64_t>;

    /// A request holds its first `shared` pieces, and blocks of its own for the rest.
    struct Holding {
        std::int64_t blocks() const { return own + shared * piece_blocks; }

        std::int64_t own = 0;
        std::uint32_t shared = 0;
    };

    explicit KvCache(std::int64_t capacity) : capacity_(capacity) {}

    std::int64_t used() const { return used_; }
    std::int64_t free() const { return capacity_ - used_; }
    /// Returns how many free blocks it takes to hold `blocks` that begin with these pieces.
    std::int64_t needed(Pieces pieces, std::int64_t blocks) const;
    /// These two must have the free blocks that they need.
    Holding acquire(Pieces pieces, std::int64_t blocks);
    void grow(Holding& holding, std::int64_t more);
    /// Lets others use the pieces that a request has now computed or received.
    void share(Holding& holding, Pieces pieces);
    void release(Holding& holding, Pieces pieces);

    void list_state(auto& state) { state(used_, pieces_, unused_, releases_); }

private:
    static constexpr std::int64_t piece_blocks = prefix_piece_tokens / kv_block_tokens;

    struct Piece {
        std::uint32_t holders = 0;
        /// This is the piece's key in `unused_`, while it has no holder.
        std::uint64_t released = 0;
    };

    void hold(std::uint64_t piece);

    std::int64_t capacity_;
    std::int64_t used_ = 0;
    std::unordered_map<std::uint64_t, Piece> pieces_;
    std::map<std::uint64_t, std::uint64_t> unused_;
    std::uint64_t releases_ = 0;
};

}  // namespace pcclab
