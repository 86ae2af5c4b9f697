#include "state/state.hpp"

#include <cstring>

namespace pcclab {
namespace {

constexpr std::uint64_t more_bytes = 0x80;

}  // namespace

std::string State::finish() {
    require(unread_.empty());
    buffer_.resize(std::exchange(written_, 0));
    return std::exchange(buffer_, {});
}

void State::bytes(void* start, std::size_t size) {
    if (size == 0) return;
    if (is_reading_) {
        require(size <= unread_.size());
        std::memcpy(start, unread_.data(), size);
        unread_.remove_prefix(size);
        return;
    }
    if (buffer_.size() - written_ < size) buffer_.resize(2 * written_ + size);
    std::memcpy(&buffer_[written_], start, size);
    written_ += size;
}

/// Each byte has seven bits of the code, and its top bit says that more follow.
inline void State::put_code(std::uint64_t code) {
    constexpr std::size_t longest = 10;
    if (buffer_.size() - written_ < longest) buffer_.resize(2 * written_ + 512);
    char* next = &buffer_[written_];
    for (; code >= more_bytes; code >>= 7) *next++ = static_cast<char>(code | more_bytes);
    *next++ = static_cast<char>(code);
    written_ = static_cast<std::size_t>(next - buffer_.data());
}

inline std::uint64_t State::take_code() {
    std::uint64_t code = 0;
    for (std::size_t place = 0;; ++place) {
        require(place < unread_.size() && 7 * place < 64);
        const auto byte = static_cast<std::uint8_t>(unread_[place]);
        code |= (byte & (more_bytes - 1)) << 7 * place;
        if (byte < more_bytes) {
            unread_.remove_prefix(place + 1);
            return code;
        }
    }
}

inline std::uint64_t State::code_in_row(std::uint64_t code) {
    std::uint64_t& before = rows_->rows[rows_->row][rows_->column++ % RowMemory::columns];
    const std::size_t bit = rows_->numbers++ % 7;
    if (is_reading_) {
        if (bit == 0) rows_->flags = take_code();
        return (rows_->flags >> bit & 1) != 0 ? before ^= take_code() : before;
    }
    if (bit == 0) {
        rows_->flags = written_;
        put_code(0);
    }
    if (code == before) return code;
    buffer_[rows_->flags] = static_cast<char>(buffer_[rows_->flags] | 1 << bit);
    put_code(code ^ before);
    return before = code;
}

std::uint64_t State::number(std::uint64_t own, std::uint64_t greatest) {
    std::uint64_t code = (own + 1) & greatest;
    if (rows_ != nullptr) {
        code = code_in_row(code);
    } else if (is_reading_) {
        code = take_code();
    } else {
        put_code(code);
    }
    return (code - 1) & greatest;
}

/// The sign goes into the lowest bit. The greatest and the least number trade their codes, to make the first
/// short.
std::int64_t State::signed_number(std::int64_t own) {
    const auto traded = [](std::uint64_t code) { return code ^ std::uint64_t{code >= UINT64_MAX - 1}; };
    const std::uint64_t code = traded(number(
        traded(static_cast<std::uint64_t>(own) << 1 ^ static_cast<std::uint64_t>(own >> 63)), UINT64_MAX));
    return static_cast<std::int64_t>(code >> 1 ^ -(code & 1));
}

std::size_t State::length(std::size_t own) {
    const std::size_t count = number(own, SIZE_MAX);
    require(!is_reading_ || count <= (rows_ != nullptr ? 7 : 1) * (unread_.size() + 1));
    return count;
}

void State::list(std::vector<bool>& flags) {
    flags.resize(length(flags.size()));
    for (auto flag : flags) flag = value<bool>(flag);
}

std::uint64_t State::code_of(std::type_index type, const void* address) const {
    if (is_reading_ || address == nullptr) return null;
    if (const auto number = own_.number_of(type, address)) return first_name + 2 * *number;
    const auto number = lasting_ != nullptr ? lasting_->number_of(type, address) : std::nullopt;
    return number ? first_name + 2 * *number + 1 : std::uint64_t{unnamed};
}

std::uint64_t State::known_code_of(std::type_index type, const void* address) const {
    const std::uint64_t code = code_of(type, address);
    if (code == unnamed)
        throw std::logic_error(std::string{"a pointer is listed before its object: "} + type.name());
    return code;
}

std::shared_ptr<const void> State::named(std::type_index type, std::uint64_t code) const {
    if (code == null) return nullptr;
    const Names* const names = (code - first_name) % 2 == 0 ? &own_ : lasting_;
    require(code >= first_name && names != nullptr);
    std::shared_ptr<const void> object = names->object_at(type, (code - first_name) / 2);
    require(object != nullptr);
    return object;
}

}  // namespace pcclab
