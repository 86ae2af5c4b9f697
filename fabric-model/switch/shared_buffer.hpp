// A switch's packet memory, shared by Choudhury and Hahne's dynamic threshold.
#pragma once

#include <algorithm>
#include <cassert>

#include "switch/switch_plan.hpp"

namespace pcclab::fabric {

/// Counts the buffer that one port and priority holds. It fills its reserve, then the shared pool, then its
/// headroom.
struct BufferAccount {
    /// These bytes are in the reserve or the pool.
    Bytes held;
    Bytes in_headroom;
};

/// A port may hold up to alpha times the free part of the pool, so its limit falls as the buffer fills.
class SharedBuffer {
public:
    SharedBuffer(Bytes shared, const SwitchSettings& settings)
        : free_(shared), reserve_(settings.reserve), resume_offset_(settings.resume_offset) {}

    /// Returns how much of the pool a port may hold at present.
    Bytes limit(const PortPlan& port) const {
        if (port.threshold) return *port.threshold;
        return Bytes{static_cast<std::int64_t>(port.alpha * static_cast<double>(free_.count()))};
    }

    Bytes pooled(Bytes held) const { return std::max(held - reserve_, Bytes{}); }

    /// Charges a packet to the account. Returns false if it fits nowhere.
    bool admit(BufferAccount& account, const PortPlan& port, Bytes size) {
        const Bytes pooled_after = pooled(account.held + size);
        const Bytes growth = pooled_after - pooled(account.held);
        if (pooled_after <= limit(port) && growth <= free_) [[likely]] {
            account.held += size;
            free_ -= growth;
            return true;
        }
        if (account.in_headroom + size > port.headroom) return false;
        account.in_headroom += size;
        return true;
    }

    /// Headroom is given back first, to be ready for the next pause.
    void release(BufferAccount& account, Bytes size) {
        assert(size <= account.held + account.in_headroom && "only what was admitted can be released");
        const Bytes from_headroom = std::min(account.in_headroom, size);
        const Bytes held = account.held - (size - from_headroom);
        account.in_headroom -= from_headroom;
        free_ += pooled(account.held) - pooled(held);
        account.held = held;
    }

    bool should_pause(const BufferAccount& account, const PortPlan& port) const {
        return account.in_headroom > Bytes{} || pooled(account.held) > limit(port);
    }

    bool should_resume(const BufferAccount& account, const PortPlan& port) const {
        const Bytes in_pool = pooled(account.held);
        return account.in_headroom == Bytes{} &&
               (in_pool == Bytes{} || in_pool + resume_offset_ <= limit(port));
    }

    void list_state(auto& state) { state(free_); }

private:
    Bytes free_;
    Bytes reserve_;
    Bytes resume_offset_;
};

}  // namespace pcclab::fabric
