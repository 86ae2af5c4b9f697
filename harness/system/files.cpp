#include "system/files.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "support/error.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using File = std::unique_ptr<std::FILE, decltype(&std::fclose)>;

[[noreturn]] void fail(const fs::path& path, std::string_view action, std::string_view cure) {
    throw InputError({path}, fmt::format("cannot {}: {}", action, std::strerror(errno)), cure);
}

std::string from_utf16(std::string bytes, const fs::path& path) {
    std::string text(2 * bytes.size(), '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    const std::unique_ptr<void, decltype(&iconv_close)> converter{iconv_open("UTF-8", "UTF-16"), iconv_close};
    if (iconv(converter.get(), &in, &in_left, &out, &out_left) == SIZE_MAX) {
        fail(path, "read it as UTF-16", "save it as UTF-8");
    }
    text.resize(text.size() - out_left);
    return text;
}

}  // namespace

std::string read_file(const fs::path& path, Bytes limit) {
    const auto check_size = [&](std::uintmax_t size) {
        if (size <= static_cast<std::uintmax_t>(limit.count())) return;
        throw InputError({path}, fmt::format("the file is larger than the limit of {}", exact_text(limit)),
                         "check that it is the right file, or cut it down");
    };
    std::error_code not_regular;
    if (const std::uintmax_t size = fs::file_size(path, not_regular); !not_regular) check_size(size);
    const File file{std::fopen(path.c_str(), "rb"), std::fclose};
    if (!file) fail(path, "open the file", "check the path");

    std::string content;
    std::array<char, 1 << 16> block;
    while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
        content.append(block.data(), count);
        check_size(content.size());
    }
    if (std::ferror(file.get()) != 0) fail(path, "read the file", "check the path");
    return content;
}

std::string read_text(const fs::path& path, Bytes limit) {
    std::string raw = read_file(path, limit);
    if (raw.starts_with("\xff\xfe") || raw.starts_with("\xfe\xff")) raw = from_utf16(std::move(raw), path);
    if (raw.find('\0') != std::string::npos) {
        throw InputError(
            {path}, "this is not a text file",
            "check that it is the right file; unpack it if it is compressed, or save it as UTF-8");
    }
    std::string text;
    text.reserve(raw.size());
    for (std::size_t i = raw.starts_with("\xef\xbb\xbf") ? 3 : 0; i < raw.size(); ++i) {
        const char next = raw[i + 1];
        if (raw[i] == '\xc2' && next == '\xa0') {
            text += ' ';
            ++i;
        } else if (raw[i] != '\r') {
            text += raw[i];
        } else if (next != '\n') {
            text += '\n';
        }
    }
    return text;
}

void write_file(const fs::path& path, std::string_view content) {
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    const File file{std::fopen(path.c_str(), "wb"), std::fclose};
    if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
        std::fflush(file.get()) != 0) {
        fail(path, "write the file", "choose a place that you can write to and that has room");
    }
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(fs::absolute(fs::temp_directory_path()) / "pcclab-") {}

TemporaryFolder::TemporaryFolder(const fs::path& prefix) {
    std::string name = prefix.string() + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
        fail(prefix.parent_path(), "make a folder here", "choose a place that you can write to");
    }
    path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

}  // namespace pcclab
