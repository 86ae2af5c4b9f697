#include "formats/problem_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"

namespace pcclab {

void ProblemList::add(const InputError& error) {
    constexpr std::size_t most_shown = 10;
    if (std::ranges::count(shown_, std::string_view{error.what()}) != 0) return;
    if (count_++ < most_shown) shown_.emplace_back(error.what());
}

void ProblemList::throw_if_any() const {
    if (empty()) return;
    std::string text = join(shown_, "\n");
    if (count_ > shown_.size()) text += fmt::format("\nand at least {} more", count_ - shown_.size());
    // Each line is a whole message already, and InputError puts the same separator back.
    const std::size_t cure = text.find("; ");
    throw InputError({}, text.substr(0, cure), text.substr(cure + 2));
}

}  // namespace pcclab
