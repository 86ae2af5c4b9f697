// HPCC's config.txt. SimAI, ASTRA-sim, ConWeave and ns3-datacenter keep its form.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/file_format.hpp"
#include "support/error.hpp"

namespace pcclab {

extern const FileFormat hpcc_config_format;

/// Holds each key with its values. A later entry replaces an earlier one with the same key.
class HpccConfig {
public:
    struct Entry {
        /// Throws InputError unless value `index` is a number in the range.
        double number(double least, double most, std::size_t index = 0) const;
        /// Joins the values, because a path may have spaces, and so may "50 Mb/s".
        std::string text() const;
        [[noreturn]] void fail(std::string_view problem, std::string_view cure) const;

        std::string key;
        std::vector<std::string> values;
        Origin origin;
    };

    explicit HpccConfig(const fs::path& path);

    bool has(const std::string& key) const { return index_.contains(key); }
    /// Returns the key's entry and marks it as used, or returns null if the key is absent.
    const Entry* take(const std::string& key);
    /// Returns the keys that were never taken, in the file's order.
    std::vector<std::string> unused_keys() const;
    /// Returns the keys that take() was asked for, whether or not the file has them.
    std::vector<std::string> asked_keys() const { return {asked_.begin(), asked_.end()}; }
    /// Returns each entry that a later one with other values replaces, and that later one.
    std::vector<std::pair<const Entry*, const Entry*>> replaced() const;
    const std::vector<Entry>& entries() const { return entries_; }

private:
    bool starts_entry(std::string_view word, bool starts_line) const;

    std::vector<Entry> entries_;
    std::set<std::string> asked_;
    std::map<std::string, std::size_t> index_;
};

}  // namespace pcclab
