#include "system/files.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "support/error.hpp"
#include "system/input_file.hpp"
#include "system/input_stream.hpp"

namespace pcclab {
namespace {

using File = std::unique_ptr<std::FILE, decltype(&std::fclose)>;

[[noreturn]] void fail(const fs::path& path, std::string_view action, std::string_view cure) {
    throw InputError({path}, fmt::format("cannot {}: {}", action, std::strerror(errno)), cure);
}

}  // namespace

void read_in_parts(const fs::path& path, const PartSink& sink) {
    const File file{std::fopen(path.c_str(), "rb"), std::fclose};
    if (!file) fail(path, "open the file", "check the path");
    std::array<char, 1 << 16> block;
    while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get()))
        sink({block.data(), count});
    if (std::ferror(file.get()) != 0) fail(path, "read the file", "check the path");
}

std::string read_file(const fs::path& path, Bytes limit) {
    const fs::path place = stored_at(path, limit);
    std::string content;
    std::error_code not_regular;
    if (const std::uintmax_t size = fs::file_size(place, not_regular); !not_regular) {
        check_file_size(path, size, limit);
        content.reserve(size);
    }
    read_in_parts(place, [&](std::string_view part) {
        content += part;
        check_file_size(path, content.size(), limit);
    });
    return content;
}

std::string read_text(const fs::path& path, Bytes limit) {
    TextStream stream{path, limit};
    std::string text;
    for (std::string_view block; !(block = stream.next()).empty();) text += block;
    return text;
}

void write_in_parts(const fs::path& path, const PartSource& produce) {
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    File file{std::fopen(path.c_str(), "wb"), std::fclose};
    const auto check = [&](bool is_done) {
        if (!is_done) fail(path, "write the file", "choose a place that you can write to and that has room");
    };
    check(file != nullptr);
    produce([&](std::string_view part) {
        check(std::fwrite(part.data(), 1, part.size(), file.get()) == part.size());
    });
    // A network file system may report a failed write only when the file is closed.
    check(std::fclose(file.release()) == 0);
}

void write_file(const fs::path& path, std::string_view content) {
    write_in_parts(path, [&](const PartSink& sink) { sink(content); });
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
