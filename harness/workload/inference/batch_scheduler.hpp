// Continuous batching for one replica. It knows no time and no messages.
//
// Each TP group fills a budget of tokens for a step. It takes first a token of each request that is decoding,
// then what it can of the prompts that it has begun, and then new prompts in the order of their arrival. A
// request is admitted when its whole prompt fits the KV memory. If a decode then finds no block free, the
// request that was admitted last is evicted, and is later prefilled again with what it has generated.
#pragma once

#include <deque>

#include "workload/inference/serving_messages.hpp"

namespace pcclab {

/// A request in a replica.
struct Sequence : Assignment {
    bool is_decoding() const { return computed >= to_prefill; }
    void list_state(State& state) {
        state(request, record, target, group, holding, computed, to_prefill, steps_under_way, accounted,
              last_token, given, senders, last_write);
        state.name(*this);
    }

    std::uint32_t group = 0;
    KvCache::Holding holding;
    /// The cache has this many tokens, with those of the steps under way. Decoding begins at the second
    /// number.
    std::int64_t computed = 0;
    std::int64_t to_prefill = 0;
    std::uint32_t steps_under_way = 0;

    /// The leader keeps these: how far the record accounts for the request's time, when its last token came,
    /// how much of its cache has been given to workers, and how many of those have yet to report.
    Time accounted{};
    Time last_token{};
    std::int64_t given = 0;
    std::uint32_t senders = 0;
    Bytes last_write;
};

class BatchScheduler {
public:
    struct Entry {
        /// The step computes the sequence's tokens from the first of these up to the second.
        Sequence* sequence;
        std::int64_t from;
        std::int64_t until;
        bool is_prefill;
    };

    BatchScheduler(const ServingPool& pool, const RequestLoad& load);

    void add(const Assignment& assignment);
    Sequence& sequence(std::uint32_t id) { return sequences_.at(id); }
    /// In a decode pool, sets memory aside for the next request whose cache is to come. Returns null if none
    /// can be admitted.
    Sequence* reserve();
    /// A reserved request's cache has arrived, so it decodes from the next step on.
    void begin_decoding(Sequence& sequence);

    /// Returns the next step's batch, which is empty if there is nothing to do.
    std::vector<Entry> form_batch();
    /// Call this for each entry once its step is done. Returns whether the step gave the request a token.
    bool complete(const Entry& entry);
    /// Takes a request out of the batches. It keeps its memory until it is removed.
    void retire(Sequence& sequence);
    void remove(Sequence& sequence);

    /// Returns the greatest share of its memory that a group has had in use.
    double peak_use() const { return static_cast<double>(most_used_) / static_cast<double>(pool_.kv_blocks); }

    void list_state(State& state) {
        state(sequences_, waiting_, most_used_);
        for (Group& group : groups_) state(group.cache, group.running, group.held, group.budget);
    }

private:
    struct Group {
        KvCache cache;
        /// These are in the order of their admission. `held` also counts those that are reserved.
        std::vector<Sequence*> running;
        std::uint32_t held = 0;
        /// This is what is left of the tokens of the step that is being formed.
        std::int64_t budget = 0;
    };

    bool awaits_cache(const Sequence& sequence) const {
        return pool_.role == ServingPool::Role::decode && sequence.record.generated == 0;
    }
    /// Admits the first waiting request, if a group has room. One for a step must also have budget left.
    Sequence* admit(bool is_for_step);
    /// Returns false if it had to evict a request.
    bool add_decodes(Group& group, std::vector<Entry>& batch);
    void add_tokens(Sequence& sequence, std::vector<Entry>& batch);
    void evict(Sequence& sequence);

    const ServingPool& pool_;
    const RequestLoad& load_;
    std::vector<Group> groups_;
    std::unordered_map<std::uint32_t, Sequence> sequences_;
    std::deque<Sequence*> waiting_;
    std::int64_t most_used_ = 0;
};

}  // namespace pcclab
