// Writes objects as bytes and reads them back: for checkpoints, for messages between processes, and to pack
// idle QPs. Only the build that wrote the bytes can read them.
//
// One function lists an object for both directions. A class has `void list_state(auto& state)`, which calls
// `state(a_, b_)` with the members that a run changes. A reader fills in an object that was built from the
// same scenario, so settings and references are not listed. Plain structs and containers need no such
// function. A pointer is listed as the name of its object, and a shared pointer's object is listed once.
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

#include "state/fields.hpp"
#include "state/names.hpp"

namespace pcclab {

struct DamagedState : std::runtime_error {
    DamagedState() : std::runtime_error("the saved state is damaged") {}
};

/// The numbers of the last two rows of a table.
struct RowMemory {
    static constexpr std::size_t columns = 64;

    std::array<std::array<std::uint64_t, columns>, 2> rows{};
    std::size_t row = 0;
    std::size_t column = 0;
    /// A byte has a bit for each of seven numbers, which says that it differs. This is where it is, or what
    /// is left of it.
    std::size_t flags = 0;
    std::size_t numbers = 0;
};

// NOLINTBEGIN(misc-no-recursion): an object may point to another of its type, and the depth is limited
class State {
public:
    /// Makes a writer. `lasting` names the objects that belong to the scenario. It takes over the memory of
    /// `spare`, which an earlier writer may have finished with.
    explicit State(const Names* lasting = nullptr, std::string spare = {})
        : lasting_(lasting), buffer_(std::move(spare)) {}
    /// Makes a reader, which throws DamagedState and never reads past the bytes.
    explicit State(std::string_view bytes, const Names* lasting = nullptr)
        : lasting_(lasting), is_reading_(true), unread_(bytes) {}
    State(State&&) = delete;

    bool is_reading() const { return is_reading_; }
    /// Returns what was written. A reader checks that nothing is left.
    std::string finish();
    static void require(bool condition) {
        if (!condition) throw DamagedState{};
    }

    template <class... T>
    void operator()(T&... items) {
        (list(items), ...);
    }
    /// These two list a value that the writer has worked out, and return it on both sides. A length is at
    /// most what the bytes that are left could hold.
    template <class T>
    T value(T own) {
        list(own);
        return own;
    }
    std::size_t length(std::size_t own);
    /// Lists the items of a range that has its length from the scenario.
    template <class Range>
    void each(Range&& items) {
        require(value(std::size(items)) == std::size(items));
        for (auto& item : items) list(item);
    }
    void bytes(void* start, std::size_t size);
    /// From here to the end, each number is listed by how it differs from the one two rows before. Like QPs
    /// are often two apart, since a rank opens one for data and one for signals in turn.
    void begin_row(RowMemory& memory) {
        rows_ = &memory;
        memory.row ^= 1;
        memory.column = 0;
    }

    /// Lets the pointers that are listed later refer to this object.
    template <class T>
    void name(const T& object) {
        own_.add(object);
    }
    template <class T>
    bool knows(const T* object) const {
        return code_of(typeid(T), object) != unnamed;
    }
    /// Lists a pointer that may have outlived its object, in which case it is read as null.
    template <class T>
    void unless_stale(T*& pointer) {
        T* const known = value<T*>(knows(pointer) ? pointer : nullptr);
        if (is_reading_) pointer = known;
    }
    /// Lists a pointer that is null or points into `items`.
    template <class T, class Range>
    void within(const T*& pointer, const Range& items) {
        const std::size_t place = value<std::size_t>(pointer == nullptr ? 0 : 1 + (pointer - items.data()));
        require(place <= items.size());
        pointer = place == 0 ? nullptr : &items[place - 1];
    }
    /// Lists a shared pointer to an object that has a name.
    template <class T>
    void by_name(std::shared_ptr<T>& pointer) {
        const std::shared_ptr<const void> object =
            named(typeid(T), value(known_code_of(typeid(T), pointer.get())));
        if (is_reading_) pointer = std::static_pointer_cast<T>(std::const_pointer_cast<void>(object));
    }

private:
    /// A pointer's code is one of these, or else counts on from the last.
    enum Code : std::uint8_t { null, unnamed, first_name };

    std::uint64_t code_of(std::type_index type, const void* address) const;
    std::uint64_t known_code_of(std::type_index type, const void* address) const;
    std::shared_ptr<const void> named(std::type_index type, std::uint64_t code) const;
    /// Small numbers take few bytes, and so does the greatest, which stands for "never" or "none".
    std::uint64_t number(std::uint64_t own, std::uint64_t greatest);
    void put_code(std::uint64_t code);
    std::uint64_t take_code();
    std::uint64_t code_in_row(std::uint64_t code);
    std::int64_t signed_number(std::int64_t own);

    template <class T>
    void list(T& item) {
        if constexpr (std::is_enum_v<T>) {
            item = static_cast<T>(value(static_cast<std::underlying_type_t<T>>(item)));
        } else if constexpr (std::is_floating_point_v<T>) {
            bytes(&item, sizeof item);
        } else if constexpr (std::is_unsigned_v<T>) {
            item = static_cast<T>(number(item, std::numeric_limits<T>::max()));
        } else if constexpr (std::is_signed_v<T>) {
            item = static_cast<T>(signed_number(item));
        } else {
            list_object(item);
        }
    }
    template <class Count, class Unit>
    void list(std::chrono::duration<Count, Unit>& time) {
        time = std::chrono::duration<Count, Unit>{signed_number(time.count())};
    }
    template <class T>
    void list(T*& pointer) {
        const void* const object = named(typeid(T), value(known_code_of(typeid(T), pointer))).get();
        pointer = static_cast<T*>(const_cast<void*>(object));
    }
    void list(std::vector<bool>& flags);

    template <class T>
    void list(std::optional<T>& item) {
        if (!value(item.has_value())) return item.reset();
        list(item ? *item : item.emplace(T{}));
    }
    template <class T>
    void list(std::unique_ptr<T>& item) {
        if (!value(item != nullptr)) return item.reset();
        if (!item) item = std::make_unique<std::remove_const_t<T>>();
        list(const_cast<std::remove_const_t<T>&>(*item));
    }
    template <class T>
    void list(std::shared_ptr<T>& item) {
        constexpr int deepest = 16;
        const std::uint64_t code = value(code_of(typeid(T), item.get()));
        if (code != unnamed) {
            if (is_reading_)
                item = std::static_pointer_cast<T>(std::const_pointer_cast<void>(named(typeid(T), code)));
            return;
        }
        if (is_reading_) item = std::make_shared<std::remove_const_t<T>>();
        require(++depth_ <= deepest);
        list(const_cast<std::remove_const_t<T>&>(*item));
        --depth_;
        own_.add_shared(item);
    }
    template <class... T>
    void list(std::variant<T...>& item) {
        const std::size_t index = value(item.index());
        require(index < sizeof...(T));
        std::size_t place = 0;
        ((place++ == index ? list(is_reading_ ? item.template emplace<T>() : std::get<T>(item)) : void()),
         ...);
    }

    /// These are kept out of line and small, which saves much of the time to compile them.
    template <class T>
    [[gnu::noinline, gnu::cold]] void list_object(T& item) {
        if constexpr (requires { item.list_state(*this); }) {
            item.list_state(*this);
        } else if constexpr (requires { typename T::key_type; }) {
            list_keyed(item);
        } else if constexpr (requires { item.resize(0); }) {
            list_sequence(item);
        } else if constexpr (requires { item.begin(); }) {
            for (auto& element : item) list(element);
        } else if constexpr (requires { std::tuple_size<T>::value; }) {
            std::apply(*this, item);
        } else {
            static_assert(std::is_aggregate_v<T>, "give this class a list_state()");
            visit_fields(item, *this);
        }
    }

    template <class T>
    void list_sequence(T& items) {
        using Item = typename T::value_type;
        const std::size_t count = length(items.size());
        if (is_reading_) {
            items.clear();
            items.resize(count);
        }
        if constexpr (std::is_floating_point_v<Item> || (std::is_integral_v<Item> && sizeof(Item) == 1)) {
            bytes(items.data(), count * sizeof(Item));
        } else {
            for (Item& item : items) list(item);
        }
    }

    template <class T>
    void list_keyed(T& items) {
        using Key = typename T::key_type;
        const std::size_t count = length(items.size());
        if (is_reading_) items.clear();
        auto entry = items.begin();
        for (std::size_t done = 0; done < count; ++done) {
            if constexpr (requires { typename T::mapped_type; }) {
                const Key key = value(is_reading_ ? Key{} : entry->first);
                list(is_reading_ ? items[key] : const_cast<typename T::mapped_type&>((entry++)->second));
            } else if (const Key key = value(is_reading_ ? Key{} : *entry++); is_reading_) {
                items.insert(key);
            }
        }
    }

    const Names* lasting_;
    Names own_;
    RowMemory* rows_ = nullptr;
    bool is_reading_ = false;
    int depth_ = 0;
    std::string_view unread_;
    /// The first `written_` of these bytes are in use.
    std::string buffer_;
    std::size_t written_ = 0;
};
// NOLINTEND(misc-no-recursion)

template <class T>
std::string packed(T& item, const Names* lasting = nullptr) {
    State state{lasting};
    state(item);
    return state.finish();
}

template <class T>
void unpack(std::string_view bytes, T& item, const Names* lasting = nullptr) {
    State state{bytes, lasting};
    state(item);
    state.finish();
}

}  // namespace pcclab
