// The kinds of [[fault]]. A new kind is a file with its FaultReader, and a row in fault_kinds.cpp.
#pragma once

#include <span>
#include <string_view>

#include "scenario/faults/fault_targets.hpp"
#include "scenario/keys.hpp"

namespace pcclab {

/// Reads the keys that only this kind has, and gives the fault its effect: an impairment, an action, or both.
/// The fault has its times and ports already.
using FaultReader = void(Section& keys, fabric::Fault& fault, Scenario& scenario);

struct FaultKind {
    std::string_view name;
    FaultTargets targets;
    FaultReader* read;
};

std::span<const FaultKind> fault_kinds();

}  // namespace pcclab
