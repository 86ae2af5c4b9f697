// A table of bus bandwidths, as SimAI's busbw.yaml has it.
#pragma once

#include <map>
#include <optional>

#include "units/units.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

/// Bus bandwidths that were measured or guessed, to time collectives by in place of a fabric.
struct BusBandwidths {
    std::optional<Rate> find(Parallelism group, Operation operation) const {
        const auto found =
            rates.find({group == Parallelism::dp_ep ? Parallelism::ep : class_of(group), operation});
        return found == rates.end() ? std::nullopt : std::optional{found->second};
    }

    /// The rates of `ep` also serve `dp_ep`.
    std::map<std::pair<Parallelism, Operation>, Rate> rates;
};

}  // namespace pcclab
