#pragma once

#include "results/json.hpp"
#include "toolchain/firmware_file.hpp"

namespace pcclab {

/// What a firmware declares, as it starts on a NIC with one 400 Gb/s port. Defaults are those of `preset`, a
/// scenario fragment, where it has them. Throws FirmwareFault.
Json describe_firmware(const FirmwareFile& file, std::string_view preset = {});

}  // namespace pcclab
