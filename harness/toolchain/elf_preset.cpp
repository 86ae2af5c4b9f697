#include "toolchain/elf_preset.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "document/toml_text.hpp"
#include "support/text.hpp"
#include "toolchain/firmware_file.hpp"

namespace pcclab {
namespace {

/// Removes the keys that an ELF file may not keep, and returns their names.
std::vector<std::string> strip_preset(Value& preset) {
    std::vector<std::string> removed;
    const auto keep_only = [&](Value& table, const std::string& prefix,
                               std::initializer_list<std::string_view> keys) {
        std::erase_if(table.children, [&](const Value& child) {
            const bool goes = std::ranges::count(keys, child.key) == 0;
            if (goes) removed.push_back(prefix + child.key);
            return goes;
        });
    };
    keep_only(preset, "", {"nic", "switch", "firmware"});
    if (Value* firmware = preset.find("firmware")) keep_only(*firmware, "firmware.", {"params"});
    return removed;
}

/// The content goes at the end of the file, with new copies of the sections' names and headers after it.
void add_section(std::string& elf, std::string_view name, const std::string& content) {
    Elf64_Ehdr header{};
    std::memcpy(&header, elf.data(), std::min(elf.size(), sizeof header));
    // A file that is not 64-bit ELF is left as it is, and is refused when it is loaded.
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_shoff > elf.size() ||
        header.e_shstrndx >= header.e_shnum)
        return;
    std::vector<Elf64_Shdr> sections(header.e_shnum);
    std::memcpy(sections.data(), &elf[header.e_shoff],
                std::min(sections.size() * sizeof(Elf64_Shdr), elf.size() - header.e_shoff));
    const Elf64_Shdr old_names = sections.at(header.e_shstrndx);
    const std::string names = elf.substr(old_names.sh_offset, old_names.sh_size) + std::string{name} + '\0';

    sections.push_back({.sh_name = static_cast<Elf64_Word>(old_names.sh_size),
                        .sh_type = SHT_PROGBITS,
                        .sh_offset = elf.size(),
                        .sh_size = content.size(),
                        .sh_addralign = 1});
    elf += content;
    sections[header.e_shstrndx].sh_offset = elf.size();
    sections[header.e_shstrndx].sh_size = names.size();
    elf += names;

    header.e_shoff = (elf.size() / alignof(Elf64_Shdr) + 1) * alignof(Elf64_Shdr);
    ++header.e_shnum;
    elf.resize(header.e_shoff + sections.size() * sizeof(Elf64_Shdr));
    std::memcpy(&elf[header.e_shoff], sections.data(), sections.size() * sizeof(Elf64_Shdr));
    std::memcpy(elf.data(), &header, sizeof header);
}

}  // namespace

std::string with_preset(std::string elf, const std::string& preset, const std::string& name) {
    Value kept = parse_toml(preset, "the preset of " + name);
    strip_preset(kept);
    if (!kept.children.empty()) add_section(elf, cores::preset_section, to_toml(kept));
    return elf;
}

std::vector<std::string> keys_left_out_of_elf(const std::string& source) {
    Value preset = parse_toml(firmware_preset(source).value_or(""), "the preset of " + source);
    return strip_preset(preset);
}

std::string preset_of(const cores::Image& image, const fs::path& path) {
    Value preset = parse_toml(image.preset, "the preset of " + path.string());
    if (const std::vector<std::string> keys = strip_preset(preset); !keys.empty()) {
        throw InputError({path}, "its preset sets " + in_quotes(keys[0]) + ", which an ELF file may not",
                         "make the file with `pcclab firmware build SOURCE -o FILE.elf`");
    }
    return image.preset;
}

}  // namespace pcclab
