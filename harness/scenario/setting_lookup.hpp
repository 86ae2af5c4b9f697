// Finds a key such as "nic.cores" in a loaded scenario, whose defaults are all filled in.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

inline constexpr std::string_view parameter_prefix = "firmware.params.";

/// The value that a key has in a loaded scenario, or null.
const Value* find_setting(const Scenario& scenario, std::string_view key);
/// The same as --set would take it; empty if there is none.
std::string setting_text(const Scenario& scenario, std::string_view key);
/// The parameter that a key such as "firmware.params.beta" names, or null.
const cores::Parameter* find_parameter(const Scenario& scenario, std::string_view key);

}  // namespace pcclab
