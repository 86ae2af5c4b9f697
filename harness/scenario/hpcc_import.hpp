// Converts the configurations of HPCC's ns-3 model and its descendants to scenario documents, which select
// ns-3's behaviour through ordinary settings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "document/value.hpp"

namespace pcclab {

struct HpccImport {
    Value document;
    /// These keys cannot change the result. A key that could, and is not modelled, has a warning.
    std::vector<std::string> unused_keys;
    /// Each of these names the file and the line.
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
    /// If the configuration's CC_MODE is not built in, this is the error to throw unless firmware is named.
    std::optional<InputError> lacks_firmware;
};

/// With a `topology`, which is a scenario's [topology] table, only the switch and NIC settings are taken, as
/// from SimAI.conf. Throws InputError.
HpccImport import_hpcc(const fs::path& path, const Value* topology = nullptr);

/// Returns the name of the firmware that the configuration selects, or nothing if none is built in.
std::optional<std::string> hpcc_firmware(const fs::path& path);

}  // namespace pcclab
