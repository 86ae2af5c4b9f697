#include "toolchain/elf_section.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace pcclab {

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

}  // namespace pcclab
