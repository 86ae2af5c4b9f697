#pragma once

#include <optional>
#include <set>
#include <vector>

#include "fabric/run.hpp"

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

/// Brings faults on and off, and changes the routes after them, on a timetable that is fixed before the run.
class FaultTimetable final : public Observer {
public:
    FaultTimetable(Fabric& fabric, std::vector<Fault> faults);

    Time next_visit() const override { return times_.empty() ? never : *times_.begin(); }
    void visit(Time now) override;
    Time acts_until() const override { return last_time_; }

private:
    void reroute(Time now);
    void impair_ports(Time now);
    void restart_firmware(const Fault& fault, Time now);

    Fabric& fabric_;
    std::vector<Fault> faults_;
    std::set<Time> times_;
    Time last_time_{};
    std::vector<bool> routed_around_;
};

}  // namespace pcclab::fabric
