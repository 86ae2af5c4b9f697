#pragma once

#include <optional>
#include <span>
#include <vector>

#include "nic/nic_settings.hpp"
#include "topology/wiring.hpp"

namespace pcclab::fabric {

enum class FaultKind : std::uint8_t {
    link_down,
    link_loss,
    link_slow,
    switch_down,
    ecn_off,
    cnp_loss,
    cnp_storm,
    probe_loss,
    pause_storm,
    firmware_restart,
};

struct Fault {
    bool is_active(Time now) const { return at <= now && now < until; }
    bool cuts_links() const { return kind == FaultKind::link_down || kind == FaultKind::switch_down; }

    FaultKind kind = FaultKind::link_down;
    Time at{};
    Time until = never;
    /// The ports that it strikes. For a fault of a link, either end will do.
    std::vector<PortId> ports;
    /// The chance of a loss, or the share of its rate that a slow link keeps.
    double amount = 1;
    /// What a slow link runs at, at most.
    std::optional<Rate> rate;
    /// Between the CNPs that a storm sends to one QP.
    Time interval = 1us;
    /// What runs after a restart.
    FirmwareSource firmware;
};

/// For each link.
std::vector<bool> links_down(const Wiring& wiring, std::span<const Fault> faults, Time now);

}  // namespace pcclab::fabric
