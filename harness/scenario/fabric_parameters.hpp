// A firmware's time parameter may be written in the fabric's own round trips: "rtt", "2 rtt", "rtt + 20us".
// Any other may be written as "oversubscription".
#pragma once

#include "scenario/scenario.hpp"

namespace pcclab {

bool follows_fabric(const Value& value);

/// Works as parameter_word() does, but also reads such a value. One outside the parameter's range is held to
/// that, with a warning. The scenario's topology and NIC must have been read. Throws InputError.
std::uint32_t parameter_word_on(Scenario& scenario, const cores::Parameter& parameter, const Value& value,
                                const std::string& name);

}  // namespace pcclab
