// A first-in, first-out queue in a ring that grows.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <memory>

#include "support/working_set.hpp"

namespace pcclab {

/// Holds plain values. Unlike std::deque it owns no memory until it is used, which matters with a queue per
/// port and priority, and it stops allocating once it has grown.
template <class T>
class RingQueue {
public:
    bool empty() const { return head_ == tail_; }
    std::uint32_t size() const { return tail_ - head_; }
    std::uint32_t capacity() const { return capacity_; }

    /// The index counts from the front.
    T& operator[](std::uint32_t index) { return items_[(head_ + index) & (capacity_ - 1)]; }
    const T& operator[](std::uint32_t index) const { return items_[(head_ + index) & (capacity_ - 1)]; }
    T& front() { return (*this)[0]; }
    const T& front() const { return (*this)[0]; }

    void push(const T& item) { push_blank() = item; }
    /// Adds an item at the back, and returns it for the caller to fill.
    T& push_blank() {
        if (size() == capacity_) [[unlikely]] {
            grow();
        }
        return items_[tail_++ & (capacity_ - 1)];
    }

    T pop() {
        const T item = front();
        drop_front();
        return item;
    }
    void drop_front() {
        assert(!empty() && "the queue must hold an item");
        // Starting again at the first slot keeps a mostly empty queue within a cache line or two.
        const std::uint32_t kept = ++head_ == tail_ ? 0 : UINT32_MAX;
        head_ &= kept;
        tail_ &= kept;
    }

    void list_state(auto& state) {
        const std::size_t count = state.length(size());
        if (state.is_reading()) head_ = tail_ = 0;
        for (std::uint32_t i = 0; i < count; ++i) state(state.is_reading() ? push_blank() = T{} : (*this)[i]);
    }

private:
    [[gnu::noinline]] void grow() {
        const std::uint32_t capacity = std::max(2U, capacity_ * 2);
        auto items = std::make_unique_for_overwrite<T[]>(capacity);
        for (std::uint32_t i = 0; i < size(); ++i) items[i] = (*this)[i];
        WorkingSet::note_freed(items_.get(), capacity_ * sizeof(T));
        WorkingSet::note_allocated(items.get(), capacity * sizeof(T));
        tail_ = size();
        head_ = 0;
        capacity_ = capacity;
        items_ = std::move(items);
    }

    std::unique_ptr<T[]> items_;
    std::uint32_t capacity_ = 0;
    std::uint32_t head_ = 0;
    std::uint32_t tail_ = 0;
};

}  // namespace pcclab
