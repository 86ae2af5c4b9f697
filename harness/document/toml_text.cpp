#include "document/toml_text.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "support/text.hpp"
#include "system/input_stream.hpp"

// NOLINTBEGIN(misc-no-recursion): over a tree whose depth parse_toml limits
namespace pcclab {
namespace {

/// With `fixed`, every value gets `source` as its origin. Otherwise each gets its own line in that source.
Value convert(const toml::node& node, const Origin& source, bool fixed) {
    Value value{Value::Table{}, fixed ? source : Origin{source.source, node.source().begin.line}};
    if (const toml::table* table = node.as_table()) {
        for (const auto& [key, child] : *table) value.append(convert(child, source, fixed)).key = key.str();
        value.children.sort([](const Value& a, const Value& b) { return a.origin.line < b.origin.line; });
    } else if (const toml::array* array = node.as_array()) {
        value.content = Value::Array{};
        for (const toml::node& child : *array) value.append(convert(child, source, fixed));
    } else if (const auto* text = node.as_string()) {
        value.content = text->get();
    } else if (const auto* integer = node.as_integer()) {
        value.content = integer->get();
    } else if (const auto* number = node.as_floating_point()) {
        value.content = number->get();
    } else if (const auto* flag = node.as_boolean()) {
        value.content = flag->get();
    } else {
        throw InputError(value.origin, "no key takes a date or a time of day",
                         R"(write a span of time in quotes, such as "20ms")");
    }
    return value;
}

/// toml++ limits the nesting of values, but not of dotted keys, and takes a deep tree apart by recursion.
void refuse_deep_keys(std::string_view text, const std::string& source) {
    constexpr int most_dots = 200;
    std::size_t line = 1;
    int dots = 0;
    for (const char c : text) {
        line += std::size_t{c == '\n'};
        dots = c == '\n' || c == ',' || c == '=' ? 0 : dots + int{c == '.'};
        if (dots > most_dots) {
            throw InputError({source, line},
                             fmt::format("there are over {} dots in a row of keys", most_dots),
                             "nest less deeply");
        }
    }
}

/// Returns the length of the comment or string at the start of `text`, or 0 if neither starts there.
std::size_t comment_or_string_length(std::string_view text) {
    if (text[0] == '#') return std::min(text.find('\n'), text.size());
    if (text[0] != '"' && text[0] != '\'') return 0;
    const std::string_view quote = text.substr(0, text.starts_with(std::string(3, text[0])) ? 3 : 1);
    std::size_t at = quote.size();
    while (at < text.size() && !text.substr(at).starts_with(quote))
        at += text[0] == '"' && text[at] == '\\' ? 2 : 1;
    // A long string may end in quotes of its own, just before the closing three.
    return std::min(quote.size() == 3 ? text.find_first_not_of(text[0], at) : at + 1, text.size());
}

/// Text that was pasted from a web page has no-break spaces between its tokens. Those in strings are kept.
std::string with_plain_spaces_between_tokens(std::string_view text) {
    std::string plain;
    while (!text.empty()) {
        const bool is_space = text.starts_with(no_break_space);
        const std::size_t length =
            is_space ? no_break_space.size() : std::max<std::size_t>(1, comment_or_string_length(text));
        plain += is_space ? " " : text.substr(0, length);
        text.remove_prefix(length);
    }
    return plain;
}

std::string quoted(const std::string& text) {
    std::string result = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') result += '\\';
        result += static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? fmt::format("\\u{:04x}", int{c})
                                                                     : std::string(1, c);
    }
    return result + '"';
}

std::string key_text(const std::string& key) {
    const auto is_bare = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
    };
    return !key.empty() && std::ranges::all_of(key, is_bare) ? key : quoted(key);
}

bool is_table(const Value& value) {
    return value.as<Value::Table>() != nullptr;
}
bool is_list_of_tables(const Value& value) {
    return value.as<Value::Array>() != nullptr && !value.children.empty() &&
           std::ranges::all_of(value.children, is_table);
}

void write_table(std::string& out, const Value& table, const std::string& path) {
    // A small table reads better on one line, and so does each entry of a list inside a list's entry.
    constexpr std::size_t small = 4;
    const auto has_header = [&](const Value& child) {
        if (is_table(child)) return path.empty() || child.children.size() > small;
        return is_list_of_tables(child) && (path.empty() || !table.key.empty());
    };
    for (const Value& child : table.children) {
        if (has_header(child)) continue;
        out += key_text(child.key) + " = ";
        if (is_list_of_tables(child)) {
            out += "[\n";
            for (const Value& entry : child.children) out += "  " + to_inline_toml(entry) + ",\n";
            out += "]\n";
        } else {
            out += to_inline_toml(child) + '\n';
        }
    }
    for (const Value& child : table.children) {
        if (!has_header(child)) continue;
        const std::string name = path + key_text(child.key);
        if (is_table(child)) {
            out += "\n[" + name + "]\n";
            write_table(out, child, name + '.');
            continue;
        }
        for (const Value& entry : child.children) {
            out += "\n[[" + name + "]]\n";
            write_table(out, entry, name + '.');
        }
    }
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& source) {
    refuse_deep_keys(text, source);
    try {
        Value document = convert(toml::parse(with_plain_spaces_between_tokens(text)), {source}, false);
        document.origin.line = 0;
        return document;
    } catch (const toml::parse_error& error) {
        throw InputError(
            {source, error.source().begin.line}, printable(error.description()),
            R"(mend the TOML here; text and values with units need plain quotes, as in "400Gbps")");
    }
}

Value parse_option_value(std::string_view text, const Origin& origin) {
    refuse_deep_keys(text, origin.source);
    try {
        const toml::table table = toml::parse("value = " + std::string{text});
        if (table.size() == 1) return convert(*table.get("value"), origin, true);
    } catch (const toml::parse_error& error) {
        if (text.starts_with('[') || text.starts_with('{')) {
            throw InputError(origin, printable(error.description()), "write a list or table as TOML does");
        }
    }
    return Value{std::string{text}, origin};
}

std::string to_inline_toml(const Value& value) {
    if (const auto* text = value.as<std::string>()) return quoted(*text);
    if (const auto* integer = value.as<std::int64_t>()) return std::to_string(*integer);
    if (const auto* flag = value.as<bool>()) return *flag ? "true" : "false";
    if (const auto* number = value.as<double>()) {
        const std::string text = fmt::format("{}", *number);
        return text.find_first_of(".ein") == std::string::npos ? text + ".0" : text;
    }
    std::vector<std::string> members;
    for (const Value& child : value.children) {
        members.push_back((is_table(value) ? key_text(child.key) + " = " : "") + to_inline_toml(child));
    }
    if (!is_table(value)) return '[' + join(members, ", ") + ']';
    return members.empty() ? "{}" : "{ " + join(members, ", ") + " }";
}

std::string to_toml(const Value& document) {
    std::string out;
    write_table(out, document, "");
    return out;
}

}  // namespace pcclab
// NOLINTEND(misc-no-recursion)
