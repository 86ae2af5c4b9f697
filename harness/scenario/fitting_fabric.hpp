#pragma once

#include <optional>

#include "document/value.hpp"
#include "formats/traces/readers.hpp"

namespace pcclab {

/// A topology for a workload or a trace that was given without one.
struct FittingFabric {
    /// `job` is the scenario's, and names `file`. Throws InputError.
    FittingFabric(const Value& job, const fs::path& file, Format format);

    Value topology;
    std::string note;
    /// A trace that had to be read for this.
    std::optional<TraceInput> capture;
};

}  // namespace pcclab
