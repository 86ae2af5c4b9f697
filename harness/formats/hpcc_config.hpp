// HPCC's config.txt, and SimAI.conf, which has the same form.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/file_format.hpp"
#include "support/error.hpp"

namespace pcclab {

extern const FileFormat hpcc_config_format;

/// Holds a key and its values for each line. A later line replaces an earlier one with the same key.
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

    /// Returns the key's entry and marks it as used, or returns null if the key is absent.
    const Entry* take(const std::string& key);
    /// Returns the keys that were never taken, in the file's order.
    std::vector<std::string> unused_keys() const;
    const std::vector<Entry>& entries() const { return entries_; }

private:
    std::vector<Entry> entries_;
    std::vector<bool> used_;
    std::map<std::string, std::size_t> index_;
};

}  // namespace pcclab
