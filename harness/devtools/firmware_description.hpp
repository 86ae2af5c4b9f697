// What `firmware info` and `inspect` say of a firmware: its events, parameters, counters and histograms.
#pragma once

#include "results/json.hpp"
#include "toolchain/firmware_file.hpp"

namespace pcclab {

/// Describes what a firmware declares as it starts on a NIC with one 400 Gb/s port. A parameter's default is
/// taken from `preset`, a scenario fragment, if that sets it. Throws FirmwareFault.
Json describe_firmware(const FirmwareFile& file, std::string_view preset = {});

}  // namespace pcclab
