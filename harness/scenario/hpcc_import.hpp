// HPCC's and SimAI's configurations as scenario documents. They select ns-3's behaviour through ordinary
// settings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "document/value.hpp"

namespace pcclab {

struct Imported {
    Value document;
    std::vector<std::string> unused_keys;
    /// Set if the configuration's CC_MODE is not built in, so that firmware must be named.
    std::optional<InputError> lacks_firmware;
};

/// With a `topology`, which is a scenario's [topology] table, only the switch and NIC settings are taken, as
/// from SimAI.conf.
Imported import_hpcc(const fs::path& path, const Value* topology = nullptr);

}  // namespace pcclab
