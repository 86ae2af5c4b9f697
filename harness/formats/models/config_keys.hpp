// The keys of a Hugging Face config.json, with a record of which of them were read.
#pragma once

#include <map>
#include <optional>

#include "formats/text/json_reader.hpp"

namespace pcclab {

/// A key of an inner object is named by its path, as "ffn_config.moe_top_k" is. Each error is an InputError.
class ConfigKeys final : private JsonReader {
public:
    /// The keys that different families of models use for one setting. Those that are given must agree.
    using Names = std::initializer_list<std::string_view>;

    explicit ConfigKeys(const fs::path& path) { read(path); }

    /// Makes the names count from an inner object.
    void enter(std::string_view object) { scope_ = std::string{object} + "."; }

    /// Whether the file has any of the keys, even as null.
    bool has(Names names) const;
    /// Returns `fallback` if the file lacks the keys, and 0 for null.
    std::int64_t count(Names names, std::int64_t fallback, std::int64_t most = 1'000'000);
    /// Does as count(), and refuses 0.
    std::int64_t need(Names names, std::int64_t fallback, std::int64_t most = 1'000'000);
    std::optional<bool> flag(std::string_view name);
    /// Returns an empty text for null, and for a key that the file lacks.
    std::string text(std::string_view name);
    /// These return nothing for null, and for a key that the file lacks.
    std::optional<std::vector<std::string>> list(std::string_view name);
    std::optional<std::vector<std::int64_t>> numbers(std::string_view name, std::int64_t most);
    /// Marks keys as read that the architecture has, and that do not change its shape.
    void pass_over(Names names);
    /// Returns the keys that nothing has read, apart from those that are null, false, 0 or empty.
    std::vector<std::string> unread() const;

    Origin origin_of(Names names) const;
    /// `problem` follows the name of the first of the keys that the file has.
    [[noreturn]] void fail(Names names, std::string_view problem, std::string_view cure) const;

private:
    struct Entry {
        /// An object or an array has the text "{}" or "[]", and other values have their own.
        std::string text;
        std::uint32_t line = 0;
        std::vector<std::string> items;
        bool is_read = false;
    };

    void on_value(std::string_view text) override;
    void on_close() override;
    /// Returns the path of the current member, up to the first array, and how many keys it has. It is empty
    /// for what cannot matter.
    std::pair<std::string, std::size_t> current_path() const;
    Entry& add(const std::string& path, std::string_view text);
    /// Marks the key as read. Returns null if it is missing or null.
    const Entry* take(std::string_view name);
    std::int64_t whole(std::string_view name, const std::string& text, std::int64_t most) const;

    std::map<std::string, Entry> entries_;
    std::size_t items_ = 0;
    std::string scope_;
};

}  // namespace pcclab
