// Reads a Python pickle as plain data. The reader has no way to name a class, build an object or call a
// function, so no pickle can make it run code.
#pragma once

#include <span>
#include <string_view>

#include "system/files.hpp"

namespace pcclab {

/// Has an entry for each dict or list round a value: the value's key in a dict, and nothing in a list.
using KeyPath = std::span<const std::string_view>;

/// Sees a pickle's values in order, as if it were JSON. Tuples and sets are lists.
class PickleVisitor {
public:
    /// Gets a string's content, or a number, `true`, `false` or `null` as JSON writes it.
    virtual void on_value(KeyPath path, std::string_view text) = 0;
    /// Called when the dict or list at the path has ended.
    virtual void on_close(KeyPath path) = 0;

protected:
    ~PickleVisitor() = default;
};

/// Whether a file that starts with these bytes is a pickle of protocol 2 to 5.
bool starts_like_pickle(std::string_view bytes);

/// Shows the visitor all but the members whose key is `skipped`. Throws InputError, also if the pickle holds
/// anything but plain data.
void read_pickle(const fs::path& path, PickleVisitor& visitor, std::string_view skipped);

}  // namespace pcclab
