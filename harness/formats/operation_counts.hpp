// Counts the operations of a workload or a trace, for its description.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "formats/file_format.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

using OperationCounts = std::map<Operation, std::size_t>;

inline FileDescription describe_counts(const OperationCounts& counts) {
    FileDescription json = FileDescription::object();
    for (const auto& [operation, count] : counts) json[std::string{name_of(operation)}] = count;
    return json;
}

}  // namespace pcclab
