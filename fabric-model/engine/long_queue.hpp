// A queue that may grow too long to stay in the cache, as a switch's does.
#pragma once

#include "support/ring_queue.hpp"

namespace pcclab::fabric {

/// A RingQueue that prefetches the slots that its two ends will reach next.
template <class T>
class LongQueue : RingQueue<T> {
    using Ring = RingQueue<T>;

public:
    using Ring::empty;
    using Ring::front;
    using Ring::list_state;
    using Ring::size;
    using Ring::operator[];

    T& push_blank() {
        T& item = Ring::push_blank();
        __builtin_prefetch(&(*this)[size() + slots_ahead]);
        return item;
    }

    void drop_front() {
        __builtin_prefetch(&(*this)[1 + slots_ahead]);
        Ring::drop_front();
    }

private:
    static constexpr std::uint32_t slots_ahead = 3;
};

}  // namespace pcclab::fabric
