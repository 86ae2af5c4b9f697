// Keeps the work of finding rates in proportion to the flows.
//
// Where thousands of flows share links, each that starts or ends changes the rates of all. So a run that has
// spent its budget gathers changes and solves them together. Meanwhile a new flow goes at a guessed rate, and
// the others keep theirs. The next solve makes up for what that cost or gained each. A run that never spends
// its budget is exact.
#pragma once

#include <algorithm>

#include "units/units.hpp"

namespace pcclab {

class SolverBudget {
public:
    /// Call this for each flow that starts or ends.
    void add_change() { left_ += earned_by_a_change; }
    /// The next solve is not to be put off.
    void insist() { deadline_ = {}; }

    bool allows(Time now) const { return left_ >= 0 || now >= deadline_; }
    /// No solve is put off past this time, which is a small share of the flows' mean age after the last.
    Time deadline() const { return deadline_; }

    /// Notes a solve that found the rates of this many flows, whose ages add up to `ages_s`.
    void spend(Time now, std::size_t flows, double ages_s) {
        constexpr double share_of_age = 0.04;
        const auto count = static_cast<double>(flows);
        left_ = std::max(left_, 0.0) - count;
        deadline_ = now + from_seconds(share_of_age * ages_s / std::max(1.0, count));
    }

private:
    static constexpr double earned_by_a_change = 16;

    /// The budget is counted in rates that may be found.
    double left_ = 500'000;
    Time deadline_{};
};

}  // namespace pcclab
