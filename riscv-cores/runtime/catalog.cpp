#include "runtime/catalog.hpp"

#include "support/text.hpp"

namespace pcclab::cores {

Description Description::parse(std::string_view description) {
    Description result;
    description = trim(description);
    if (const std::size_t open = description.rfind('[');
        open != std::string_view::npos && description.ends_with(']')) {
        result.unit = printable(description.substr(open + 1, description.size() - open - 2));
        description = description.substr(0, open);
    }
    const std::size_t comma = description.find(',');
    result.name = printable(trim(description.substr(0, comma)));
    if (comma != std::string_view::npos) result.text = printable(trim(description.substr(comma + 1)));
    return result;
}

const Algorithm* Catalog::in_slot(std::uint32_t slot) const {
    const auto found = slots.find(slot);
    return found == slots.end() ? nullptr : &algorithms.at(found->second);
}

}  // namespace pcclab::cores
