// Converts HPCC's and SimAI's configurations to scenario documents, which select ns-3's behaviour through
// ordinary settings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "document/value.hpp"

namespace pcclab {

struct HpccImport {
    Value document;
    std::vector<std::string> unused_keys;
    /// If the configuration's CC_MODE is not built in, this is the error to throw unless firmware is named.
    std::optional<InputError> lacks_firmware;
};

/// With a `topology`, which is a scenario's [topology] table, only the switch and NIC settings are taken, as
/// from SimAI.conf. Throws InputError.
HpccImport import_hpcc(const fs::path& path, const Value* topology = nullptr);

}  // namespace pcclab
