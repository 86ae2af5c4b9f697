// From a firmware's instruction addresses to its source lines, through DWARF.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/memory.hpp"

namespace pcclab::cores {

class DwarfFile;

/// A place in the firmware's source. A member that is not known stays empty.
struct SourcePlace {
    /// Whether the place is in pcclab's headers or runtime or the compiler's library, which an author would
    /// not edit.
    bool is_runtime() const;

    std::string function;
    std::string file;
    int line = 0;
};

class SourceMap {
public:
    struct Statement {
        Address pc;
        SourcePlace place;
    };

    explicit SourceMap(const std::string& elf_file);

    /// Returns the innermost function at `pc`, then each one that it was inlined into. The list is empty if
    /// the file does not say.
    std::vector<SourcePlace> locate(Address pc) const;
    /// Returns where each statement begins, without function names. Several statements may share an
    /// instruction.
    std::vector<Statement> statements() const;

private:
    std::shared_ptr<const DwarfFile> file_;
};

inline std::vector<SourcePlace> locate(const std::string& elf_file, Address pc) {
    return SourceMap{elf_file}.locate(pc);
}

}  // namespace pcclab::cores
