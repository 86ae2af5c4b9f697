// Describes a topology and its bounds, for `topology show` and `topology bounds`.
#pragma once

#include <array>

#include "analysis/bill.hpp"
#include "results/json.hpp"
#include "support/named.hpp"
#include "units/units.hpp"

namespace pcclab {

/// Which switches are failed in turn, to measure the paths that remain. `automatic` samples a large fabric's.
enum class FailureScope : std::uint8_t { automatic, all, none };
inline constexpr auto failure_scopes = std::to_array<Named<FailureScope>>(
    {{FailureScope::automatic, "auto"}, {FailureScope::all, "all"}, {FailureScope::none, "none"}});

Json describe_topology(const fabric::Wiring& wiring, const fabric::PriceList& prices, FailureScope failures);
std::string description_text(const Json& description);

/// Takes about `seconds` at most. The result's `notes` say what was cut short.
Json describe_bounds(const fabric::Wiring& wiring, double seconds);
std::string bounds_text(const Json& bounds);

/// Returns, for example, "$1,234,567".
std::string dollars_text(double usd);

}  // namespace pcclab
