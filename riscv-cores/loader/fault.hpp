#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "elf/image.hpp"
#include "engine/engine.hpp"

namespace pcclab::cores {

/// Firmware did something that a NIC would not survive. The message says what, where in the source, and on
/// which event.
class FirmwareFault : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
    /// `occasion` completes "while ...".
    FirmwareFault(const Image& image, const Outcome& outcome, std::string_view occasion);
};

}  // namespace pcclab::cores
