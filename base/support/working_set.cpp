#include "support/working_set.hpp"

#include <algorithm>
#include <cstdint>

namespace pcclab {
namespace {

/// This admits the table of ports of a 64-port switch. One window touches little of a larger block.
constexpr std::size_t largest_block = 16384;
/// A set of this size stops changing, which bounds the cost of a NIC with thousands of QPs.
constexpr std::size_t most_lines = 512;

thread_local WorkingSet* current_set = nullptr;

std::uintptr_t address(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace

WorkingSet::Scope::Scope(WorkingSet& set) : outer_(std::exchange(current_set, &set)) {}

WorkingSet::Scope::~Scope() {
    current_set = outer_;
}

WorkingSet* WorkingSet::open_set() {
    return current_set != nullptr && current_set->lines_.size() < most_lines ? current_set : nullptr;
}

void WorkingSet::append(const void* start, std::size_t size) {
    for (std::size_t at = 0; at < size; at += cache_line - (address(start) + at) % cache_line) {
        lines_.push_back(static_cast<const char*>(start) + at);
    }
}

void WorkingSet::note_object(void* start, std::size_t size) {
    if (WorkingSet* set = open_set()) {
        const auto known = std::ssize(set->lines_);
        set->append(start, size);
        std::rotate(set->lines_.begin(), set->lines_.begin() + known, set->lines_.end());
    }
}

void WorkingSet::note_allocated(void* start, std::size_t size) {
    if (WorkingSet* set = open_set(); set != nullptr && size <= largest_block) set->append(start, size);
}

void WorkingSet::note_freed(const void* start, std::size_t size) {
    if (WorkingSet* set = open_set(); set != nullptr && size != 0 && size <= largest_block) {
        std::erase_if(set->lines_, [=](const void* line) { return address(line) - address(start) < size; });
    }
}

}  // namespace pcclab
