#include "system/embedded.hpp"

#include "system/files.hpp"

namespace pcclab {

std::optional<std::string_view> find_embedded(std::string_view name) {
    for (const EmbeddedFile& file : embedded_files()) {
        if (file.name == name) return file.content;
    }
    return std::nullopt;
}

void unpack_embedded(std::string_view prefix, const std::filesystem::path& folder) {
    for (const EmbeddedFile& file : embedded_files()) {
        if (file.name.starts_with(prefix)) write_file(folder / file.name, file.content);
    }
}

}  // namespace pcclab
