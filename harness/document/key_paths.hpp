// Names the values of a document by their full keys, such as "job.0.size".
#pragma once

#include <functional>
#include <map>

#include "document/value.hpp"

namespace pcclab {

/// Returns whether the value is a table or a list of tables, whose members have keys of their own.
bool holds_keys(const Value& value);

/// Shows `visit` each member of the document with its full key, and then that member's own if it returns
/// true.
void visit_keys(Value& document, const std::function<bool(const std::string&, Value&)>& visit);
void visit_keys(const Value& document, const std::function<bool(const std::string&, const Value&)>& visit);

/// Returns each value that holds no keys, as TOML writes it. Documents that differ only in order give the
/// same.
std::map<std::string, std::string> values_by_key(const Value& document);

/// Returns whether the key is the pattern or lies under it. A "*" in the pattern stands for one part.
bool key_matches(std::string_view key, std::string_view pattern);

}  // namespace pcclab
