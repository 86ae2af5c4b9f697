#include "workload/inference/kv_cache.hpp"

#include <cassert>

namespace pcclab {

std::int64_t KvCache::needed(Pieces pieces, std::int64_t blocks) const {
    for (const std::uint64_t piece : pieces) {
        const auto found = pieces_.find(piece);
        if (found == pieces_.end()) break;
        if (found->second.holders != 0) blocks -= piece_blocks;
    }
    return blocks;
}

void KvCache::hold(std::uint64_t piece) {
    Piece& entry = pieces_[piece];
    if (entry.holders++ != 0) return;
    unused_.erase(entry.released);
    used_ += piece_blocks;
}

KvCache::Holding KvCache::acquire(Pieces pieces, std::int64_t blocks) {
    Holding holding;
    while (holding.shared < pieces.size() && pieces_.contains(pieces[holding.shared]))
        hold(pieces[holding.shared++]);
    grow(holding, blocks - holding.blocks());
    return holding;
}

void KvCache::grow(Holding& holding, std::int64_t more) {
    holding.own += more;
    used_ += more;
    assert(used_ <= capacity_ && "no KV memory is overdrawn");
    while (!unused_.empty() && std::ssize(unused_) * piece_blocks > free())
        pieces_.erase(unused_.extract(unused_.begin()).mapped());
}

void KvCache::share(Holding& holding, Pieces pieces) {
    for (; holding.shared < pieces.size(); ++holding.shared) {
        holding.own -= piece_blocks;
        used_ -= piece_blocks;
        hold(pieces[holding.shared]);
    }
}

/// A prefix's later pieces are of no use without its earlier ones, so they are the first to go.
void KvCache::release(Holding& holding, Pieces pieces) {
    used_ -= std::exchange(holding.own, 0);
    for (; holding.shared != 0; --holding.shared) {
        Piece& entry = pieces_.at(pieces[holding.shared - 1]);
        if (--entry.holders != 0) continue;
        unused_[entry.released = ++releases_] = pieces[holding.shared - 1];
        used_ -= piece_blocks;
    }
}

}  // namespace pcclab
