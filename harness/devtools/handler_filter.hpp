// Narrows the debugging tools to a host, some flows and a span of time.
#pragma once

#include <optional>

#include "backend/packet/chosen_flows.hpp"
#include "runtime/instance.hpp"

namespace pcclab {

/// Selects the handlers that a tool sees. A member that is not set matches every handler.
struct HandlerFilter {
    /// Sets `flows` from the texts of --flow, if there are any. Throws InputError.
    void choose_flows(std::span<const std::string> texts, const Deployment* deployment = nullptr) {
        if (!texts.empty()) flows = std::make_shared<ChosenFlows>(texts, deployment);
    }

    bool matches_nic(const cores::Instance& nic) const { return !host || *host == nic.nic_state().host; }

    bool matches(const cores::Instance& nic, const cores::Event& event) const {
        const cores::NicState& at = nic.nic_state();
        return matches_nic(nic) && at.now >= from && at.now < until &&
               (!flows || flows->has_handler(at, event));
    }

    /// Returns a warning for each text of --flow that has matched nothing so far.
    std::vector<std::string> unmatched() const {
        return flows ? flows->unmatched("handler") : std::vector<std::string>{};
    }

    std::optional<std::uint32_t> host;
    /// The copies of a filter share this.
    std::shared_ptr<ChosenFlows> flows;
    Time from{};
    Time until = never;
};

}  // namespace pcclab
