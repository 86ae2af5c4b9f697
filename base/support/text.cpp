#include "support/text.hpp"

#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace pcclab {
namespace {

char upper(char c) {
    return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const std::size_t replaced = diagonal + (upper(letter) == upper(b[j - 1]) ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

/// Returns the length of the UTF-8 character that starts the text, or 0 if it is invalid or unprintable.
std::size_t printable_length(std::string_view text) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    std::size_t length = 0;
    UChar32 code = 0;
    U8_NEXT(bytes, length, text.size(), code);
    // An invalid sequence has a negative code.
    const bool is_control = (code < ' ' && code != '\n' && code != '\t') || (code >= 0x7f && code < 0xa0);
    return is_control ? 0 : length;
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    const std::size_t first = text.find_first_not_of(space);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(space) - first + 1);
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
    return std::ranges::equal(a, b, {}, upper, upper);
}

std::string upper_case(std::string_view text) {
    std::string result{text};
    std::ranges::transform(result, result.begin(), upper);
    return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts(1);
    for (const char c : text) {
        if (c == separator) {
            parts.emplace_back();
        } else {
            parts.back() += c;
        }
    }
    return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string result;
    for (const std::string& part : parts) {
        if (&part != parts.data()) result += separator;
        result += part;
    }
    return result;
}

std::optional<double> parse_number(std::string_view text) {
    if (text.starts_with('+')) text.remove_prefix(1);
    // Most numbers in a file are whole, and reading one as an integer is several times as fast.
    if (std::uint64_t whole = 0; !text.empty() && text.size() < 16 &&
                                 std::from_chars(text.begin(), text.end(), whole).ptr == text.end()) {
        return static_cast<double>(whole);
    }
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end() || !std::isfinite(value)) return std::nullopt;
    return value;
}

std::string with_commas(std::uint64_t count) {
    std::string digits = std::to_string(count);
    for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
    return digits;
}

std::string spans_text(const std::vector<std::uint32_t>& numbers) {
    constexpr std::size_t most_spans = 4;
    std::vector<std::string> spans;
    for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        if (spans.size() == most_spans)
            return join(spans, ", ") + " and so on, " + with_commas(numbers.size()) + " in all";
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
        spans.push_back(std::to_string(numbers[first]) +
                        (last == first ? "" : '-' + std::to_string(numbers[last])));
    }
    return join(spans, ", ");
}

std::string counted(std::uint64_t count, std::string_view noun) {
    std::string text = with_commas(count) + ' ' + std::string{noun};
    if (count != 1) text += noun.ends_with("ch") ? "es" : "s";
    return text;
}

std::string printable(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const std::size_t length = printable_length(text);
        result += length == 0 ? "?" : text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result;
}

std::string in_quotes(std::string_view text) {
    constexpr std::size_t longest = 120;
    return '\'' + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
    if (known.empty()) return "remove it";
    word = word.substr(0, 64);
    const auto distance = [&](const std::string& other) { return edit_distance(word, other); };
    const std::string& nearest = *std::ranges::min_element(known, {}, distance);
    if (distance(nearest) <= std::max<std::size_t>(2, word.size() / 3)) {
        return "did you mean " + in_quotes(nearest) + "?";
    }
    return "use one of " + join(known, ", ");
}

}  // namespace pcclab
