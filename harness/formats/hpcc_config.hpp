#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "system/files.hpp"

namespace pcclab {

/// HPCC's config.txt, or SimAI.conf: a key and its values on each line. A later line replaces an earlier one.
class HpccConfig {
public:
    struct Entry {
        /// Throws InputError unless value `index` is a number in the range.
        double number(double least, double most, std::size_t index = 0) const;
        /// The values as one word: a path may have spaces, and so may "50 Mb/s".
        std::string text() const;
        [[noreturn]] void fail(std::string_view problem, std::string_view cure) const;

        std::string key;
        std::vector<std::string> values;
        Origin origin;
    };

    explicit HpccConfig(const fs::path& path);

    /// Null if the key is absent. Marks it as used.
    const Entry* take(const std::string& key);
    /// In the file's order.
    std::vector<std::string> unused_keys() const;
    const std::vector<Entry>& entries() const { return entries_; }

    /// Whether a line that starts with this word shows a file to be such a configuration.
    static bool is_telltale_key(std::string_view word);

private:
    std::vector<Entry> entries_;
    std::vector<bool> used_;
    std::map<std::string, std::size_t> index_;
};

}  // namespace pcclab
