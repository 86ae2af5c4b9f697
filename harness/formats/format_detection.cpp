// A format is recognised in two passes. Every format sees the start of the file, and the first that is
// certain wins. If none is, they see the lines of a text file one by one, and the best match wins.
#include <glob.h>

#include <algorithm>
#include <cassert>
#include <cstring>
#include <memory>

#include "formats/format_table.hpp"
#include "formats/text/line_reader.hpp"
#include "system/input_file.hpp"

namespace pcclab {
namespace {

struct BestMatch {
    void offer(const FileFormat& candidate, FormatMatch strength) {
        if (strength <= match) return;
        format = &candidate;
        match = strength;
    }

    const FileFormat* format = &unknown_format;
    FormatMatch match = FormatMatch::none;
};

/// Reads the lines that recognition looks at, which are few enough to leave it quick for a file of any size.
class FirstLines : public LineReader {
public:
    explicit FirstLines(const fs::path& path) : LineReader(path, largest_stream) {}

    bool advance() {
        constexpr std::uint32_t most_lines = 500'000;
        constexpr Bytes most_text = 32_MiB;
        if (line_number() >= most_lines || size_ > most_text.count() || !next_line()) return false;
        size_ += std::ssize(line());
        split(line());
        return true;
    }

private:
    std::int64_t size_ = 0;
};

FileStart read_start(const fs::path& path) {
    constexpr std::size_t longest_heading = 1000;
    constexpr std::size_t most_words = 1000;
    FileStart start{.path = path, .is_folder = fs::is_directory(path)};
    if (start.is_folder) return start;
    start.bytes = ByteStream{path}.next();
    if (!starts_like_text(start.bytes)) return start;
    TextStream stream{path};
    if (const std::string_view text = trim(stream.next());
        trim(text.substr(text.starts_with('[') ? 1 : 0)).starts_with('{')) {
        start.json = text;
        return start;
    }
    for (FirstLines lines{path}; start.words.empty() && lines.advance();) {
        if (lines.fields().empty()) continue;
        const auto words = std::span{lines.fields()}.first(std::min(lines.fields().size(), most_words));
        start.words = {words.begin(), words.end()};
        start.line_number = lines.line_number();
        start.heading = upper_case(trim(lines.line()).substr(0, longest_heading));
        std::erase_if(start.heading, [](char c) { return c == '"' || c == ' ' || c == '\t'; });
    }
    return start;
}

BestMatch match_lines(const fs::path& path) {
    BestMatch best;
    for (FirstLines lines{path}; best.match < FormatMatch::certain_if_first && lines.advance();) {
        const std::string text = upper_case(lines.line());
        for (const FileFormat& format : file_formats()) {
            if (format.match_line == nullptr) continue;
            const FormatMatch match = format.match_line({text, lines.fields()});
            if (match != FormatMatch::certain_if_first || best.match == FormatMatch::none)
                best.offer(format, match);
        }
    }
    return best;
}

BestMatch match_file(const fs::path& path) {
    const FileStart start = read_start(path);
    BestMatch best;
    for (const FileFormat& format : file_formats()) {
        if (format.match_start != nullptr) best.offer(format, format.match_start(start));
        if (best.match == FormatMatch::certain) return best;
    }
    const BestMatch by_line = start.words.empty() ? BestMatch{} : match_lines(path);
    return by_line.match == FormatMatch::none ? best : by_line;
}

}  // namespace

bool FileStart::has_json_key(std::initializer_list<std::string_view> keys) const {
    return std::ranges::any_of(keys, [&](std::string_view key) {
        return json.find('"' + std::string{key} + '"') != std::string::npos;
    });
}

FormatMatch FileStart::match_number_row(std::size_t columns) const {
    assert(columns != 0 && "a row has at least one column");
    // ns-3 writes an address as hexadecimal digits that start with 0b.
    if (words.size() != columns || !(parse_number(words[0]) || words[0].starts_with("0b")))
        return FormatMatch::none;
    return line_number == 1 && heading.find(':') == std::string::npos ? FormatMatch::certain
                                                                      : FormatMatch::weak;
}

const FileFormat& detect_format(const fs::path& path) {
    const bool is_archive = archive_members(path).has_value();
    const BestMatch best = is_archive ? BestMatch{} : match_file(path);
    if (best.match != FormatMatch::certain && (is_archive || fs::is_directory(path))) {
        for (const fs::path& file : files_named(path)) {
            if (const FileFormat* format = match_file(file).format; format->read_trace != nullptr)
                return *format;
        }
    }
    return *best.format;
}

std::vector<fs::path> files_named(const fs::path& name) {
    std::error_code ignored;
    const auto is_hidden = [](const fs::path& file) { return file.filename().string().starts_with('.'); };
    std::vector<fs::path> files;
    if (fs::is_directory(name, ignored)) {
        files.assign(fs::directory_iterator{name}, {});
        std::erase_if(files, is_hidden);
    } else if (std::optional<std::vector<fs::path>> members = archive_members(name)) {
        files = std::move(*members);
        std::erase_if(files, is_hidden);
    } else if (fs::exists(name, ignored) || is_input_file(name)) {
        return {name};
    } else {
        std::string pattern = name.string();
        if (const std::size_t at = pattern.find("{rank}"); at != std::string::npos)
            pattern.replace(at, 6, "[0-9]*");
        glob_t found{};
        const std::unique_ptr<glob_t, decltype(&globfree)> guard{&found, globfree};
        if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
            files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    std::erase_if(files, [](const fs::path& file) { return !is_input_file(file) || is_pipe(file); });
    std::ranges::sort(
        files, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
    return files;
}

}  // namespace pcclab
