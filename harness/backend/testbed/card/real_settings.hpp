// A scenario's settings as real NICs and switches take them. None of this has been tried on hardware.
#pragma once

#include <map>
#include <span>

#include "scenario/scenario.hpp"
#include "system/table.hpp"

namespace pcclab {

/// One of the mlx5 driver's DCQCN settings.
struct DriverKnob {
    /// The scenario's key, whose last part is also a parameter's name.
    std::string_view key;
    /// Under /sys/class/net/IF/ecn, with NVIDIA's driver.
    std::string_view sysfs;
    /// Under /sys/kernel/debug/mlx5/PCI/cc_params, with Linux's.
    std::string_view debugfs;
    std::uint32_t least;
    std::uint32_t most;
};

std::span<const DriverKnob> driver_knobs();

struct NicScripts {
    /// By file name: mlxreg.sh for the firmware's parameters, and sysfs.sh and debugfs.sh if they are the
    /// driver's DCQCN's.
    std::map<std::string, std::string> files;
    /// What a card cannot take as it is.
    std::vector<std::string> caveats;
};

/// They write the values of `keys`, and each other parameter that the scenario moves from the firmware's
/// default.
NicScripts nic_scripts(const Scenario& scenario, std::span<const std::string> keys);

/// The switches' settings that differ, for each tier and port rate. No rows if none does.
Table switch_changes(const Scenario& before, const Scenario& after);

/// TOML with the values of `keys`, to merge into a scenario.
std::string scenario_fragment(const Scenario& scenario, std::span<const std::string> keys);

}  // namespace pcclab
