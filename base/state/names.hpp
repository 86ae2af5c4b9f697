// Numbers for objects, which stand for their addresses in a State.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <typeindex>
#include <unordered_map>
#include <vector>

namespace pcclab {

/// Each type has numbers of its own. A writer and its reader must add their objects in the same order.
class Names {
public:
    template <class T>
    void add(const T& object) {
        add(typeid(T), {std::shared_ptr<const void>{}, &object});
    }
    /// A shared pointer that is read from such a name owns the object too.
    template <class T>
    void add_shared(const std::shared_ptr<T>& object) {
        add(typeid(T), object);
    }

    std::optional<std::uint64_t> number_of(std::type_index type, const void* address) const;
    /// Returns null if there is no such object.
    std::shared_ptr<const void> object_at(std::type_index type, std::uint64_t number) const;

private:
    struct OfType {
        std::vector<std::shared_ptr<const void>> objects;
        std::unordered_map<const void*, std::uint64_t> numbers;
    };

    void add(std::type_index type, std::shared_ptr<const void> object);

    std::unordered_map<std::type_index, OfType> types_;
};

}  // namespace pcclab
