#include "state/names.hpp"

namespace pcclab {

void Names::add(std::type_index type, std::shared_ptr<const void> object) {
    OfType& known = types_[type];
    known.numbers.try_emplace(object.get(), known.objects.size());
    known.objects.push_back(std::move(object));
}

std::optional<std::uint64_t> Names::number_of(std::type_index type, const void* address) const {
    const auto known = types_.find(type);
    if (known == types_.end()) return std::nullopt;
    const auto found = known->second.numbers.find(address);
    return found == known->second.numbers.end() ? std::nullopt : std::optional{found->second};
}

std::shared_ptr<const void> Names::object_at(std::type_index type, std::uint64_t number) const {
    const auto known = types_.find(type);
    return known == types_.end() || number >= known->second.objects.size() ? nullptr
                                                                           : known->second.objects[number];
}

}  // namespace pcclab
