#include "runtime/guest_text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>

#include "support/text.hpp"

namespace pcclab::cores {
namespace {

/// Walks one format. Each conversion is rebuilt from checked parts, so the guest's text never reaches
/// snprintf.
class GuestFormatter {
public:
    GuestFormatter(Memory memory, std::string_view format, Address values)
        : memory_(memory), rest_(format), values_(values) {}

    std::optional<std::string> run() {
        std::string text;
        while (!rest_.empty() && text.size() < longest_guest_text) {
            text += rest_.front() == '%' ? conversion() : std::string{take(1)};
        }
        if (bad_pointer_) return std::nullopt;
        return text.substr(0, longest_guest_text);
    }

private:
    std::string_view take(std::size_t count) {
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::string_view take_all(std::string_view letters) { return take(rest_.find_first_not_of(letters)); }

    std::uint64_t next_value() {
        std::uint64_t value = 0;
        bad_pointer_ |= !memory_.load(values_, value);
        values_ += sizeof value;
        return value;
    }

    /// Reads a width or a precision.
    int amount() {
        const bool from_values = !take_all("*").empty();
        const double value = from_values ? static_cast<std::int32_t>(next_value())
                                         : parse_number(take_all("0123456789")).value_or(0);
        return static_cast<int>(std::clamp<double>(value, -1.0 * longest_guest_text, longest_guest_text));
    }

    template <class T>
    static std::string print(const std::string& specification, int width, int precision, T value) {
        std::array<char, longest_guest_text + 1> buffer{};
        std::snprintf(buffer.data(), buffer.size(), specification.c_str(), width, precision, value);
        return buffer.data();
    }

    std::string conversion() {
        const std::string_view start = rest_;
        take(1);
        const std::string flags = '%' + std::string{take_all("-+ #0")} + "*.*";
        const int width = amount();
        const int precision = take_all(".").empty() ? -1 : amount();
        const std::string_view length = take_all("hlzjt");
        const int unused_bits = length.empty() ? 32 : (length == "h" ? 48 : (length == "hh" ? 56 : 0));
        const char letter = rest_.empty() ? '\0' : take(1).front();

        switch (letter) {
        case '%':
            return "%";
        case 'd':
        case 'i':
            return print(flags + "jd", width, precision,
                         static_cast<std::intmax_t>(next_value() << unused_bits) >> unused_bits);
        case 'u':
        case 'o':
        case 'x':
        case 'X':
            return print(flags + 'j' + letter, width, precision,
                         std::uintmax_t{next_value() << unused_bits >> unused_bits});
        case 'p':
            return print("%#*.*jx", width, precision, std::uintmax_t{next_value()});
        case 'c':
            return print(flags + 's', width, -1, std::string(1, static_cast<char>(next_value())).c_str());
        case 's': {
            const auto text =
                read_text(memory_, next_value(), precision < 0 ? longest_guest_text : precision);
            bad_pointer_ |= !text;
            return print(flags + 's', width, precision, text.value_or("").c_str());
        }
        default:
            values_ += sizeof(std::uint64_t);
            return std::string{start.substr(0, start.size() - rest_.size())};
        }
    }

    Memory memory_;
    std::string_view rest_;
    Address values_;
    bool bad_pointer_ = false;
};

}  // namespace

std::optional<std::string> read_text(Memory memory, Address address, std::size_t limit) {
    std::string text;
    while (text.size() < std::min(limit, longest_guest_text)) {
        char letter = 0;
        if (!memory.load(address + text.size(), letter)) return std::nullopt;
        if (letter == '\0') break;
        text += letter;
    }
    return text;
}

std::optional<std::string> format_text(Memory memory, Address format, Address values) {
    const auto text = read_text(memory, format);
    return text ? GuestFormatter{memory, *text, values}.run() : std::nullopt;
}

}  // namespace pcclab::cores
