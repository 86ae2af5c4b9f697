// Thin wrappers of libdw, shared by the readers of debugging information.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <filesystem>
#include <vector>

#include "elf/elf_handle.hpp"
#include "support/text.hpp"

namespace pcclab::cores {

class DwarfFile {
public:
    explicit DwarfFile(const std::string& elf_file)
        : elf_(elf_file), dwarf_(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr), dwarf_end) {
        Dwarf_CU* unit = nullptr;
        Dwarf_Die root;
        while (dwarf_ && dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
            if (root.addr != nullptr) units_.push_back(root);
        }
    }

    /// Returns the compilation units. A stripped file has none.
    const std::vector<Dwarf_Die>& units() const { return units_; }

private:
    ElfHandle elf_;
    std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_;
    std::vector<Dwarf_Die> units_;
};

inline std::string text_of(const char* text) {
    return text == nullptr ? "" : printable(text);
}

inline std::string path_of(const char* path) {
    return std::filesystem::path{text_of(path)}.lexically_normal();
}

/// Returns a numeric attribute, or 0 if the entry lacks it.
inline Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) == 0 ? value : 0;
}

inline std::vector<Dwarf_Die> children_of(Dwarf_Die die) {
    std::vector<Dwarf_Die> children;
    for (int status = dwarf_child(&die, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
        children.push_back(die);
    }
    return children;
}

}  // namespace pcclab::cores
