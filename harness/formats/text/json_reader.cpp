#include "formats/text/json_reader.hpp"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "support/text.hpp"
#include "system/input_stream.hpp"

namespace pcclab {

// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): RapidJSON's
// concepts
class JsonReader::Source {
public:
    using Ch = char;

    Source(JsonReader& reader, const fs::path& path) : reader_(reader), stream_(path) { refill(); }

    char Peek() const { return *next_; }
    char Take() {
        const char c = *next_;
        reader_.line_ += std::uint32_t{c == '\n'};
        if (++next_ == end_) [[unlikely]] {
            refill();
        }
        return c;
    }
    std::size_t Tell() const { return 0; }
    char* PutBegin() { return nullptr; }
    void Put(char /*c*/) {}
    std::size_t PutEnd(char* /*begin*/) { return 0; }

    void note_token() { blocks_in_token_ = 0; }

private:
    void refill() {
        constexpr int most_blocks = 1024;
        const std::string_view block = stream_.next();
        if (++blocks_in_token_ > most_blocks) {
            throw InputError(reader_.origin(), "one value is longer than 64 MiB",
                             "check that it is the right file");
        }
        next_ = block.empty() ? "" : block.data();
        end_ = next_ + std::max<std::size_t>(1, block.size());
    }

    JsonReader& reader_;
    TextStream stream_;
    const char* next_ = nullptr;
    const char* end_ = nullptr;
    int blocks_in_token_ = 0;
};

class JsonReader::Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
public:
    Handler(JsonReader& reader, Source& source) : reader_(reader), source_(source) {}

    bool Null() { return value("null"); }
    bool Bool(bool truth) { return value(truth ? "true" : "false"); }
    bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) { return value({text, size}); }
    bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        reader_.keys_[reader_.depth_ - 1].assign(text, size);
        return true;
    }
    bool StartObject() { return open(); }
    bool StartArray() { return open(); }
    bool EndObject(rapidjson::SizeType /*count*/) { return close(); }
    bool EndArray(rapidjson::SizeType /*count*/) { return close(); }

private:
    bool value(std::string_view text) {
        source_.note_token();
        reader_.on_value(text);
        return true;
    }

    bool open() {
        if (reader_.depth_ == deepest) {
            throw InputError(reader_.origin(), fmt::format("it nests more than {} deep", deepest),
                             "check that it is the right file");
        }
        reader_.keys_[reader_.depth_++].clear();
        return true;
    }

    bool close() {
        source_.note_token();
        --reader_.depth_;
        reader_.on_close();
        return true;
    }

    JsonReader& reader_;
    Source& source_;
};
// NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

void JsonReader::read(const fs::path& path, bool is_sequence) {
    path_ = path;
    Source source{*this, path};
    Handler handler{*this, source};
    // Python writes NaN, and a trace that was stopped by hand may end in a comma.
    constexpr unsigned flags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag |
                               rapidjson::kParseTrailingCommasFlag;
    rapidjson::Reader reader;
    rapidjson::ParseResult result;
    if (!is_sequence) result = reader.Parse<flags>(source, handler);
    while (is_sequence && !result.IsError() && source.Peek() != '\0') {
        result = reader.Parse<flags | rapidjson::kParseStopWhenDoneFlag>(source, handler);
        rapidjson::SkipWhitespace(source);
    }
    if (!result.IsError()) return;
    if (source.Peek() == '\0')
        throw InputError(origin(), "the JSON is cut short", "copy the whole file, or capture it again");
    std::string problem = rapidjson::GetParseError_En(result.Code());
    problem.pop_back();
    throw InputError(origin(), "this is not JSON: " + problem, "mend the line, or capture the file again");
}

double JsonReader::number(std::string_view text, double least, double most) const {
    const std::optional<double> value = parse_number(text);
    if (value && *value >= least && *value <= most) return *value;
    std::size_t level = depth_;
    while (level > 1 && keys_[level - 1].empty()) --level;
    throw InputError(origin(), fmt::format("{} is {}", in_quotes(key(level - 1)), in_quotes(text)),
                     fmt::format("write a number from {} to {}", least, most));
}

std::int64_t JsonReader::integer(std::string_view text, std::int64_t least, std::int64_t most) const {
    return static_cast<std::int64_t>(number(text, static_cast<double>(least), static_cast<double>(most)));
}

}  // namespace pcclab
