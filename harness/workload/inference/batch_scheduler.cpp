#include "workload/inference/batch_scheduler.hpp"

namespace pcclab {

BatchScheduler::BatchScheduler(const ServingPool& pool, const RequestLoad& load)
    : pool_(pool), load_(load), groups_(pool.groups(), Group{KvCache{pool.kv_blocks}}) {}

void BatchScheduler::add(const Assignment& assignment) {
    Sequence& sequence = sequences_[assignment.record.id] = {assignment};
    sequence.to_prefill = sequence.request.prompt;
    waiting_.push_back(&sequence);
}

/// The group with the most budget left takes it, and of those the one with the fewest requests. A group that
/// is in use keeps 1% of its blocks for its decodes to grow into.
Sequence* BatchScheduler::admit(bool is_for_step) {
    Sequence& sequence = *waiting_.front();
    const KvCache::Pieces pieces = load_.pieces_of(sequence.request);
    const std::int64_t blocks = pool_.blocks_for(sequence.to_prefill);
    const auto claim = [&](const Group& group) {
        return std::pair{is_for_step ? -group.budget : 0, group.held};
    };
    Group* best = nullptr;
    for (Group& group : groups_) {
        const std::int64_t spare = group.cache.used() == 0 ? 0 : pool_.kv_blocks / 100;
        if (group.held < pool_.max_requests && (!is_for_step || group.budget > 0) &&
            (best == nullptr || claim(group) < claim(*best)) &&
            group.cache.needed(pieces, blocks) + spare <= group.cache.free())
            best = &group;
    }
    if (best == nullptr) return nullptr;
    waiting_.pop_front();
    ++best->held;
    sequence.group = static_cast<std::uint32_t>(best - groups_.data());
    sequence.holding = best->cache.acquire(pieces, blocks);
    sequence.computed = std::int64_t{sequence.holding.shared} * prefix_piece_tokens;
    most_used_ = std::max(most_used_, best->cache.used());
    return &sequence;
}

Sequence* BatchScheduler::reserve() {
    return !waiting_.empty() && awaits_cache(*waiting_.front()) ? admit(false) : nullptr;
}

void BatchScheduler::begin_decoding(Sequence& sequence) {
    Group& group = groups_[sequence.group];
    sequence.computed = sequence.to_prefill;
    group.cache.share(sequence.holding, load_.pieces_of(sequence.request));
    group.running.push_back(&sequence);
}

void BatchScheduler::add_tokens(Sequence& sequence, std::vector<Entry>& batch) {
    std::int64_t& budget = groups_[sequence.group].budget;
    const bool is_prefill = !sequence.is_decoding();
    const std::int64_t tokens = is_prefill ? std::min(budget, sequence.to_prefill - sequence.computed) : 1;
    batch.push_back({&sequence, sequence.computed, sequence.computed + tokens, is_prefill});
    sequence.computed += tokens;
    ++sequence.steps_under_way;
    budget -= tokens;
}

void BatchScheduler::evict(Sequence& sequence) {
    retire(sequence);
    groups_[sequence.group].cache.release(sequence.holding, load_.pieces_of(sequence.request));
    sequence.to_prefill = std::int64_t{sequence.request.prompt} + sequence.record.generated;
    ++sequence.record.evictions;
    waiting_.push_front(&sequence);
}

/// A pipeline has a step under way in each stage, so each step takes only its share of the decodes.
bool BatchScheduler::add_decodes(Group& group, std::vector<Entry>& batch) {
    std::vector<Sequence*>& running = group.running;
    std::int64_t share = divide_up(std::ranges::count_if(running, &Sequence::is_decoding), pool_.pp);
    bool has_kept_all = true;
    for (std::size_t index = 0; index < running.size() && share > 0 && group.budget > 0; ++index) {
        Sequence& sequence = *running[index];
        if (!sequence.is_decoding() || sequence.steps_under_way != 0) continue;
        const std::int64_t more = pool_.blocks_for(sequence.computed + 1) - sequence.holding.blocks();
        while (more > group.cache.free()) {
            Sequence& youngest =
                **std::ranges::find(running.rbegin(), running.rend(), 0, &Sequence::steps_under_way);
            evict(youngest);
            has_kept_all = false;
            if (&youngest == &sequence) return false;
        }
        group.cache.grow(sequence.holding, more);
        most_used_ = std::max(most_used_, group.cache.used());
        add_tokens(sequence, batch);
        --share;
    }
    return has_kept_all;
}

std::vector<BatchScheduler::Entry> BatchScheduler::form_batch() {
    std::vector<Entry> batch;
    bool has_kept_all = true;
    for (Group& group : groups_) {
        group.budget = pool_.max_tokens;
        has_kept_all &= add_decodes(group, batch);
        for (Sequence* sequence : group.running) {
            if (!sequence->is_decoding() && group.budget > 0) add_tokens(*sequence, batch);
        }
    }
    // A step that has evicted admits nothing, unless it would be empty.
    if (!has_kept_all && !batch.empty()) return batch;
    while (!waiting_.empty() && !awaits_cache(*waiting_.front())) {
        Sequence* const sequence = admit(true);
        if (sequence == nullptr) break;
        if (sequence->record.evictions == 0)
            sequence->record.cached = static_cast<std::uint32_t>(sequence->computed);
        groups_[sequence->group].running.push_back(sequence);
        add_tokens(*sequence, batch);
    }
    return batch;
}

bool BatchScheduler::complete(const Entry& entry) {
    Sequence& sequence = *entry.sequence;
    --sequence.steps_under_way;
    if (entry.until < sequence.to_prefill) return false;
    if (entry.is_prefill)
        groups_[sequence.group].cache.share(sequence.holding, load_.pieces_of(sequence.request));
    ++sequence.record.generated;
    return true;
}

void BatchScheduler::retire(Sequence& sequence) {
    std::erase(groups_[sequence.group].running, &sequence);
    --groups_[sequence.group].held;
}

void BatchScheduler::remove(Sequence& sequence) {
    groups_[sequence.group].cache.release(sequence.holding, load_.pieces_of(sequence.request));
    sequences_.erase(std::uint32_t{sequence.record.id});
}

}  // namespace pcclab
