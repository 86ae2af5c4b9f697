// The error that ends a run when firmware crashes.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "elf/image.hpp"
#include "runtime/call_stack.hpp"
#include "runtime/event.hpp"

namespace pcclab::cores {

/// Firmware did something that a NIC would not survive. The message says what, where in the source, and on
/// which event.
class FirmwareFault : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
    /// `occasion` completes the sentence "while ...". `calls` is the backtrace of the trap, if it is known.
    FirmwareFault(const Image& image, const CallOutcome& outcome, std::string_view occasion,
                  const Backtrace& calls = {});
};

/// Completes the sentence "the firmware ...", for a call that ended in this way.
std::string describe_trap(const Image& image, const CallOutcome& outcome);

/// Returns an occasion such as "handling the CNP event of flow ...".
std::string describe_handling(const Event& event);
/// Returns what a result has beside its rate, as in " and a probe", or nothing.
std::string extras_text(const CcResult& result);

}  // namespace pcclab::cores
