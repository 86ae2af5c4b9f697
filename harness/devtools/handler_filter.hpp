// Narrows the debugging tools to a host, a flow and a span of time.
#pragma once

#include <optional>

#include "runtime/instance.hpp"

namespace pcclab {

/// Selects the handlers that a tool sees. A member that is not set matches every handler.
struct HandlerFilter {
    bool matches_nic(const cores::Instance& nic) const { return !host || *host == nic.nic_state().host; }

    bool matches(const cores::Instance& nic, const cores::Event& event) const {
        const cores::NicState& at = nic.nic_state();
        return matches_nic(nic) && at.now >= from && at.now < until &&
               (!flow_tag || *flow_tag == event.flow_tag) && (!flow_number || *flow_number == at.flow);
    }

    std::optional<std::uint32_t> host;
    std::optional<std::uint32_t> flow_tag;
    /// This is the flow's number on its NIC, from 0.
    std::optional<std::uint32_t> flow_number;
    Time from{};
    Time until = never;
};

}  // namespace pcclab
