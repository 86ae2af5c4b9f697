// NVLink inside one server.
#pragma once

#include <algorithm>
#include <vector>

#include "topology/topology.hpp"

namespace pcclab::fabric {

/// NVLink is modelled by whole messages. Each GPU sends, and receives, one message at a time in the order
/// given. GPUs are numbered within the server.
class NvSwitch {
public:
    NvSwitch(NvLink link, std::uint32_t gpus) : link_(link), sending_until_(gpus), receiving_until_(gpus) {}

    Time delay() const { return link_.delay; }

    bool is_idle(Time now, std::uint32_t gpu) const {
        return std::max(sending_until_[gpu], receiving_until_[gpu]) <= now;
    }
    /// Returns a switch like this one, with nothing booked.
    NvSwitch emptied() const { return {link_, static_cast<std::uint32_t>(sending_until_.size())}; }

    /// Books a message, and returns when it has arrived.
    Time transfer(Time now, std::uint32_t from, std::uint32_t to, Bytes size) {
        const auto book = [&](Time& busy_until) {
            return busy_until = std::max(now, busy_until) + link_.rate.time_for(size);
        };
        return std::max(book(sending_until_[from]), book(receiving_until_[to])) + link_.delay;
    }

    void list_state(auto& state) {
        state.each(sending_until_);
        state.each(receiving_until_);
    }

private:
    NvLink link_;
    std::vector<Time> sending_until_;
    std::vector<Time> receiving_until_;
};

}  // namespace pcclab::fabric
