// A streaming reader of JSON, for files that are far larger than what is kept of them.
#pragma once

#include <string>
#include <vector>

#include "support/error.hpp"
#include "system/files.hpp"

namespace pcclab {

/// The base of a reader, which overrides the two hooks and asks where in the document it is.
class JsonReader {
public:
    static constexpr std::size_t deepest = 64;

    /// Reads the whole file, and calls the hooks as it goes. Throws InputError.
    void read(const fs::path& path) { read(path, false); }
    /// Does the same for a file of any number of documents, such as one on each line.
    void read_sequence(const fs::path& path) { read(path, true); }

protected:
    ~JsonReader() = default;

    /// Called with a string's content, or with a number, `true`, `false` or `null` as it is written.
    virtual void on_value(std::string_view text) = 0;
    /// Called when an object or an array has ended.
    virtual void on_close() {}

    /// Counts the objects and arrays round the current value, or round the one that has just ended.
    std::size_t depth() const { return depth_; }
    /// Returns the current member's key at a level of nesting, from 0. It is empty inside an array.
    std::string_view key(std::size_t level) const {
        return level < depth_ ? keys_[level] : std::string_view{};
    }
    std::string_view last_key() const { return key(depth_ - 1); }
    Origin origin() const { return {path_, line_}; }
    std::uint32_t line() const { return line_; }

    /// These throw an InputError that names the member unless `text` is a number in the range.
    double number(std::string_view text, double least, double most) const;
    std::int64_t integer(std::string_view text, std::int64_t least, std::int64_t most) const;

private:
    class Source;
    class Handler;

    void read(const fs::path& path, bool is_sequence);

    std::string path_;
    std::uint32_t line_ = 1;
    std::size_t depth_ = 0;
    std::vector<std::string> keys_{deepest};
};

}  // namespace pcclab
