// Finds out which memory belongs to a simulated device, so that the engine can prefetch it.
//
// The engine opens a WorkingSet::Scope while it builds or runs a device. Each small block that a tracked
// container allocates meanwhile joins that device's set. A model only has to keep what it touches for each
// packet in a TrackedVector or a RingQueue. Using another container costs some speed and nothing else.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "support/cache_line.hpp"

namespace pcclab {

/// The cache lines of one owner's small blocks. They are only ever prefetched, so a stale one is harmless.
class WorkingSet {
public:
    /// While this lives, the calling thread's tracked allocations belong to `set`.
    class Scope {
    public:
        explicit Scope(WorkingSet& set);
        Scope(Scope&&) = delete;
        ~Scope();

    private:
        WorkingSet* outer_;
    };

    /// Holds one address in each line. Whole objects come first, and then blocks from the oldest on.
    std::span<const void* const> lines() const { return lines_; }

    /// These tell the calling thread's current set, if it has one.
    static void note_object(void* start, std::size_t size);
    static void note_allocated(void* start, std::size_t size);
    static void note_freed(const void* start, std::size_t size);

private:
    static WorkingSet* open_set();
    void append(const void* start, std::size_t size);

    std::vector<const void*> lines_;
};

/// The standard allocator, which also tells the current WorkingSet of each block.
template <class T>
struct TrackingAllocator {
    using value_type = T;

    TrackingAllocator() = default;
    template <class Other>
    TrackingAllocator(const TrackingAllocator<Other>& /*other*/) {}
    bool operator==(const TrackingAllocator&) const = default;

    T* allocate(std::size_t count) {
        T* const items = std::allocator<T>{}.allocate(count);
        WorkingSet::note_allocated(items, count * sizeof(T));
        return items;
    }

    void deallocate(T* items, std::size_t count) {
        WorkingSet::note_freed(items, count * sizeof(T));
        std::allocator<T>{}.deallocate(items, count);
    }
};

template <class T>
using TrackedVector = std::vector<T, TrackingAllocator<T>>;

/// Like std::make_unique, for an object that lives as long as the current WorkingSet's owner.
template <class T, class... Arguments>
std::unique_ptr<T> make_tracked(Arguments&&... arguments) {
    auto object = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    WorkingSet::note_object(object.get(), sizeof(T));
    return object;
}

}  // namespace pcclab
