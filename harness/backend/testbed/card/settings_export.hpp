// Exports a scenario's settings for real NICs and switches. None of this has been tried on hardware.
#pragma once

#include <map>
#include <span>

#include "scenario/scenario.hpp"
#include "system/table.hpp"

namespace pcclab {

/// One of the mlx5 driver's DCQCN settings.
struct DriverKnob {
    /// The scenario's key. Its last part is also the name of a firmware parameter.
    std::string_view key;
    /// The file under /sys/class/net/IF/ecn, with NVIDIA's driver.
    std::string_view sysfs;
    /// The file under /sys/kernel/debug/mlx5/PCI/cc_params, with Linux's driver.
    std::string_view debugfs;
    std::uint32_t least;
    std::uint32_t most;
};

std::span<const DriverKnob> driver_knobs();

struct NicScripts {
    /// The scripts, by file name. mlxreg.sh sets the firmware's parameters. sysfs.sh and debugfs.sh are there
    /// too if those are the parameters of the driver's DCQCN.
    std::map<std::string, std::string> files;
    /// Warnings about settings that a card cannot take exactly.
    std::vector<std::string> caveats;
};

/// Returns shell scripts that write the values of `keys`, and every other parameter to which the scenario
/// gives a value other than the firmware's default.
NicScripts nic_scripts(const Scenario& scenario, std::span<const std::string> keys);

/// Lists the switch settings that differ, for each tier and port rate. The table has no rows if none does.
Table switch_changes(const Scenario& before, const Scenario& after);

/// Returns TOML with the values of `keys`, to merge into a scenario.
std::string scenario_fragment(const Scenario& scenario, std::span<const std::string> keys);

}  // namespace pcclab
