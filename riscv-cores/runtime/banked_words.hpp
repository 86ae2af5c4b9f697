// Words of RAM of which each flow or each thread has its own copy.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace pcclab::cores {

/// Handlers never interleave, so all copies can take turns at one address, and the firmware's code is the
/// same with one copy or many. A copy starts as zeros, but for the first, which is what RAM holds.
class BankedWords {
public:
    /// Saves `resident` as the copy that was selected, and loads copy `bank` in its place.
    void select(std::size_t bank, std::span<std::uint32_t> resident) {
        banks_[selected_].assign(resident.begin(), resident.end());
        selected_ = bank;
        if (bank >= banks_.size()) banks_.resize(bank + 1);
        banks_[bank].resize(resident.size());
        std::ranges::copy(banks_[bank], resident.begin());
    }

    /// Returns the resident copy as it was when it was selected.
    std::span<const std::uint32_t> as_selected() const { return banks_[selected_]; }

    /// Calls `visit(words)` for each copy that has been used and is not resident.
    template <class Visit>
    void visit_others(Visit visit) const {
        for (std::size_t bank = 0; bank < banks_.size(); ++bank) {
            if (bank != selected_ && !banks_[bank].empty()) visit(std::span{banks_[bank]});
        }
    }

    void list_state(auto& state) { state(banks_, selected_); }

private:
    std::vector<std::vector<std::uint32_t>> banks_ = std::vector<std::vector<std::uint32_t>>(1);
    std::size_t selected_ = 0;
};

}  // namespace pcclab::cores
