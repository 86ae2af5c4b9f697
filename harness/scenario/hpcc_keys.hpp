// What the parts of the import of an HPCC configuration share.
#pragma once

#include "formats/fabrics/hpcc_config.hpp"
#include "formats/problem_list.hpp"
#include "scenario/hpcc_import.hpp"
#include "units/units.hpp"

namespace pcclab {

using HpccEntry = HpccConfig::Entry;

/// Reads a configuration's keys, and writes a scenario's. A bad value goes to `problems`, and its default
/// takes its place, so that the other keys are checked too.
class HpccKeys {
public:
    explicit HpccKeys(const fs::path& file);

    /// The value is blamed on the line of the key `from`, if the configuration has that key.
    void set(std::string_view key, Value::Content content, const std::string& from = {});

    double number(const std::string& key, double fallback, double least, double most);
    std::int64_t whole(const std::string& key, std::int64_t fallback, std::int64_t least, std::int64_t most);
    bool flag(const std::string& key, bool fallback) { return whole(key, fallback ? 1 : 0, 0, 1) != 0; }
    Rate rate(const std::string& key, Rate fallback);

    /// These start the remark with the key's line, name and values. The configuration must have the key.
    void note(const std::string& key, std::string_view remark);
    void warn(const std::string& key, std::string_view remark);

    fs::path path;
    HpccConfig config;
    /// ConWeave's main program fixes some things otherwise than HPCC's does.
    bool is_conweave;
    HpccImport result;
    ProblemList problems;
};

/// Selects the firmware and sets its parameters. `base_rtt` is that of the longest path when it is idle.
void import_hpcc_algorithm(HpccKeys& keys, Time base_rtt);
/// Sorts the keys that nothing has taken into those that are harmless and those that get a warning.
void report_unused_hpcc_keys(HpccKeys& keys);

}  // namespace pcclab
