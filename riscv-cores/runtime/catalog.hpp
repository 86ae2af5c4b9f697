// What a firmware declares about itself while it starts.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/call_stack.hpp"

namespace pcclab::cores {

/// DOCA's "name, text", with our optional "[unit]" at the end.
struct Description {
    static Description parse(std::string_view description);

    std::string name;
    std::string text;
    std::string unit;
};

struct Parameter {
    Description description;
    std::uint32_t initial = 0;
    std::uint32_t min = 0;
    std::uint32_t max = UINT32_MAX;
    bool writable = true;
};

/// DOCA's numbers.
enum class CounterType : std::uint8_t { accumulate, min, max };

struct Algorithm {
    Description description;
    std::uint32_t id = 0;
    std::uint32_t major_version = 0;
    std::uint32_t minor_version = 0;
    std::vector<Parameter> parameters;
    std::vector<Description> counters;
    /// By id, for those that do not accumulate.
    std::map<std::uint32_t, CounterType> counter_types;
};

struct Catalog {
    /// Null if the firmware never filled the slot.
    const Algorithm* in_slot(std::uint32_t slot) const;

    /// By index.
    std::map<std::uint32_t, Algorithm> algorithms;
    /// From slot to index.
    std::map<std::uint32_t, std::uint32_t> slots;
    /// The slots that are enabled, and where the firmware did that.
    std::map<std::uint32_t, Backtrace> enabled_slots;
};

}  // namespace pcclab::cores
