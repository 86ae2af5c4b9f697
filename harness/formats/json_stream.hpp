// JSON read as it comes, for files that are far larger than what is kept of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "system/files.hpp"

namespace pcclab {

class JsonReader {
public:
    static constexpr std::size_t deepest = 64;

    /// Calls the two hooks for all that is in the file. Throws InputError.
    void read(const fs::path& path);

protected:
    ~JsonReader() = default;

    /// A string, or a number, `true`, `false` or `null` as it is written.
    virtual void on_value(std::string_view text) = 0;
    /// An object or array has ended.
    virtual void on_close() {}

    /// How many objects and arrays hold the value, or the one that has ended.
    std::size_t depth() const { return depth_; }
    /// Of the member at that level, from 0. Empty in an array.
    std::string_view key(std::size_t level) const {
        return level < depth_ ? keys_[level] : std::string_view{};
    }
    std::string_view last_key() const { return key(depth_ - 1); }
    Origin origin() const { return {path_, line_}; }
    std::uint32_t line() const { return line_; }

    /// Each refuses what is not such a number, naming the member.
    double number(std::string_view text, double least, double most) const;
    std::int64_t integer(std::string_view text, std::int64_t least, std::int64_t most) const;

private:
    class Source;
    class Handler;

    std::string path_;
    std::uint32_t line_ = 1;
    std::size_t depth_ = 0;
    std::vector<std::string> keys_{deepest};
};

}  // namespace pcclab
