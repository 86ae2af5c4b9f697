#pragma once

#include <optional>

#include "runtime/instance.hpp"

namespace pcclab {

/// The handlers that a tool is to see. What is not given matches all.
struct Focus {
    bool has_nic(const cores::Instance& nic) const { return !host || *host == nic.nic_state().host; }

    bool has(const cores::Instance& nic, const cores::Event& event) const {
        const cores::NicState& at = nic.nic_state();
        return has_nic(nic) && at.now >= from && at.now < until &&
               (!flow_tag || *flow_tag == event.flow_tag) && (!flow_number || *flow_number == at.flow);
    }

    std::optional<std::uint32_t> host;
    std::optional<std::uint32_t> flow_tag;
    /// Among its NIC's flows, from 0.
    std::optional<std::uint32_t> flow_number;
    Time from{};
    Time until = never;
};

}  // namespace pcclab
