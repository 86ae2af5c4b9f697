// The layers of settings that are laid over a scenario's document: fragments and KEY=VALUE options.
#pragma once

#include "document/value.hpp"

namespace pcclab {

/// Gives one form to what a scenario may write in two, so that layers meet: a lone [job] or [fault] becomes a
/// list of one, and pfc.pauses in [expect] becomes "pfc.pauses".
void normalize(Value& document);

/// A value for a key, from an option or from the top level of a fragment.
struct Change {
    /// Reads KEY=VALUE. Throws InputError.
    static Change parse(const std::string& setting);

    /// Merges a table with the one that is there, and replaces any other value. Throws InputError.
    void apply(Value& document) const;

    std::string key;
    Value value;
};

/// A lower layer's value, and the place that gave another in its stead.
struct HiddenValue {
    std::string key;
    Value value;
    Origin by;
};

/// Returns the values of `lower` that a file hides in `document`. A list counts as one value.
std::vector<HiddenValue> hidden_values(const Value& lower, const Value& document);

}  // namespace pcclab
