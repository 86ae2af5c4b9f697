// Finds a key such as "nic.cores" in a loaded scenario, whose defaults are all filled in.
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

inline constexpr std::string_view parameter_prefix = "firmware.params.";

/// Returns the value that a key has in a loaded scenario, or null.
const Value* find_setting(const Scenario& scenario, std::string_view key);
/// Returns that value as --set would take it, or an empty text if there is none.
std::string setting_text(const Scenario& scenario, std::string_view key);
/// Returns the parameter that a key such as "firmware.params.beta" names, or null.
const cores::Parameter* find_parameter(const Scenario& scenario, std::string_view key);

}  // namespace pcclab
