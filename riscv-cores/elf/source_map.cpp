#include "elf/source_map.hpp"

#include <algorithm>

#include "elf/dwarf_file.hpp"

namespace pcclab::cores {
namespace {

/// Returns the functions that contain `pc`, outermost first. libdw's own search fails on link-time-optimised
/// code.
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

}  // namespace

bool SourcePlace::is_runtime() const {
    return file.starts_with("pcc-api/") || file.find("/libgcc/") != std::string::npos;
}

SourceMap::SourceMap(const std::string& elf_file) : file_(std::make_shared<const DwarfFile>(elf_file)) {}

std::vector<SourcePlace> SourceMap::locate(Address pc) const {
    for (Dwarf_Die unit : file_->units()) {
        if (dwarf_haspc(&unit, pc) == 1) return places_in(unit, pc);
    }
    return {};
}

std::vector<SourceMap::Statement> SourceMap::statements() const {
    std::vector<Statement> statements;
    for (Dwarf_Die unit : file_->units()) {
        Dwarf_Lines* lines = nullptr;
        std::size_t count = 0;
        if (dwarf_getsrclines(&unit, &lines, &count) != 0) continue;
        for (std::size_t i = 0; i < count; ++i) {
            Dwarf_Line* line = dwarf_onesrcline(lines, i);
            bool begins = false;
            bool ends = false;
            dwarf_linebeginstatement(line, &begins);
            dwarf_lineendsequence(line, &ends);
            if (!begins || ends) continue;
            Statement& statement = statements.emplace_back(
                Statement{0, {.file = path_of(dwarf_linesrc(line, nullptr, nullptr))}});
            dwarf_lineaddr(line, &statement.pc);
            dwarf_lineno(line, &statement.place.line);
        }
    }
    return statements;
}

}  // namespace pcclab::cores
