#include "elf/source_map.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>
#include <filesystem>

#include "elf/elf_handle.hpp"
#include "support/text.hpp"

namespace pcclab::cores {
namespace {

std::string text_of(const char* text) {
    return text == nullptr ? "" : printable(text);
}
std::string path_of(const char* path) {
    return std::filesystem::path{text_of(path)}.lexically_normal();
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : 0;
}

/// The functions around `pc`, outermost first. libdw's own search loses its way in link-time-optimised code.
std::vector<Dwarf_Die> functions_around(Dwarf_Die unit, Address pc) {
    std::vector<Dwarf_Die> functions;
    Dwarf_Die die;
    for (int status = dwarf_child(&unit, &die); status == 0;) {
        if (dwarf_haspc(&die, pc) != 1) {
            status = dwarf_siblingof(&die, &die);
            continue;
        }
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) functions.push_back(die);
        status = dwarf_child(&die, &die);
    }
    return functions;
}

std::vector<SourcePlace> places_in(Dwarf_Die unit, Address pc) {
    Dwarf_Line* line = dwarf_getsrc_die(&unit, pc);
    Dwarf_Files* files = nullptr;
    if (line == nullptr || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
    SourcePlace place{.file = path_of(dwarf_linesrc(line, nullptr, nullptr))};
    dwarf_lineno(line, &place.line);

    std::vector<SourcePlace> places;
    std::vector<Dwarf_Die> functions = functions_around(unit, pc);
    std::ranges::reverse(functions);
    for (Dwarf_Die& function : functions) {
        place.function = text_of(dwarf_diename(&function));
        places.push_back(place);
        place.file = path_of(dwarf_filesrc(files, number_of(function, DW_AT_call_file), nullptr, nullptr));
        place.line = static_cast<int>(number_of(function, DW_AT_call_line));
    }
    return places;
}

std::vector<SourcePlace> from_debug_information(Elf* elf, Address pc) {
    const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf{dwarf_begin_elf(elf, DWARF_C_READ, nullptr),
                                                             dwarf_end};
    Dwarf_CU* unit = nullptr;
    Dwarf_Die root;
    while (dwarf && dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
        if (dwarf_haspc(&root, pc) == 1) return places_in(root, pc);
    }
    return {};
}

std::vector<SourcePlace> from_symbols(Elf* elf, Address pc) {
    for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr;
         section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_SYMTAB) continue;
        Elf_Data* table = elf_getdata(section, nullptr);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && pc - symbol.st_value < symbol.st_size) {
                return {{.function = text_of(elf_strptr(elf, header.sh_link, symbol.st_name))}};
            }
        }
    }
    return {};
}

}  // namespace

std::vector<SourcePlace> locate(const std::string& elf_file, Address pc) {
    const ElfHandle elf{elf_file};
    std::vector<SourcePlace> places = from_debug_information(elf.get(), pc);
    return places.empty() ? from_symbols(elf.get(), pc) : places;
}

}  // namespace pcclab::cores
