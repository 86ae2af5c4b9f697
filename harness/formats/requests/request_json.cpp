// Mooncake's traces, which have an object on each line. One array of such objects reads the same.
#include <set>

#include "formats/requests/request_fields.hpp"
#include "formats/text/json_reader.hpp"

namespace pcclab {
namespace {

class RequestJsonReader final : JsonReader {
public:
    RequestTrace read_trace(const fs::path& path) && {
        read_sequence(path);
        if (!unused_.empty())
            trace_.remarks.push_back(unused_remark({unused_.begin(), unused_.end()}, "key"));
        return std::move(trace_);
    }

private:
    /// Returns the level of a request's keys.
    std::size_t level() const { return key(0).empty() ? 1 : 0; }

    void on_value(std::string_view text) override {
        constexpr std::size_t most_unused = 100;
        if (key(level()).empty())
            throw InputError(origin(), "this is not a request", "write an object on each line");
        if (row_.line == 0)
            row_ = {.request = {.first_piece = static_cast<std::uint32_t>(trace_.pieces.size())},
                    .line = line()};
        const std::optional<RequestField> field = request_field_named(key(level()));
        if (!field) {
            if (unused_.size() < most_unused) unused_.emplace(key(level()));
            return;
        }
        if (field == RequestField::pieces) return add_piece(text);
        std::string& name = names_[static_cast<std::size_t>(*field)];
        if (!name.empty())
            throw InputError(origin(), "this request has a time or a length twice", "give each once");
        name = key(level());
        if (field == RequestField::time) {
            row_.seconds = number(text, 0, 1e14);
        } else {
            (field == RequestField::prompt ? row_.request.prompt : row_.request.output) = tokens(text);
        }
    }

    std::uint32_t tokens(std::string_view text) const {
        const double count = number(text, 0, most_request_tokens);
        if (count != std::floor(count))
            throw InputError(origin(), "a count of tokens has a fraction", "write a whole number");
        return static_cast<std::uint32_t>(count);
    }

    /// A piece is the same only after the same pieces, so its number takes in theirs.
    void add_piece(std::string_view text) {
        if (text == "null") return;
        std::uint64_t piece = row_.request.pieces++ == 0 ? 0 : trace_.pieces.back();
        for (const char letter : text) piece = mix(piece, static_cast<unsigned char>(letter));
        trace_.pieces.push_back(mix(piece));
    }

    void on_close() override {
        const bool ends_request = depth() == 0 || (depth() == 1 && key(0).empty());
        if (!ends_request || row_.line == 0) return;
        const auto& [time, prompt, output, pieces] = names_;
        const Origin where{origin().source, row_.line};
        if (prompt.empty() || output.empty())
            throw InputError(where, "this request lacks a length",
                             R"(give it "input_length" and "output_length")");
        if (trace_.rows.size() + trace_.failed == 0) trace_.has_times = !time.empty();
        if (trace_.has_times == time.empty())
            throw InputError(where, "only some requests have a time", R"(give all a "timestamp", or none)");
        row_.seconds *= seconds_in_unit(time, prompt);
        trace_.add(std::exchange(row_, {}), where);
        names_ = {};
    }

    RequestTrace trace_;
    /// The request that is being read has no line until it has a value. It has these names for its fields.
    RequestTrace::Row row_;
    std::array<std::string, request_fields> names_;
    std::set<std::string> unused_;
};

}  // namespace

RequestTrace read_request_json(const fs::path& path) {
    return RequestJsonReader{}.read_trace(path);
}

}  // namespace pcclab
