// Logs and flight records list a rank's calls, but do not say which of them it waited for.
#pragma once

#include "workload/trace/trace.hpp"

namespace pcclab {

/// Where ranks would wait for each other for ever, their calls cannot have been blocking. This moves those
/// waits to later events, and adds a remark. The scripts must be sequential. It does nothing if ranks share
/// a script, and throws InputError where the ranks disagree.
void break_deadlocks(Trace& trace);

}  // namespace pcclab
