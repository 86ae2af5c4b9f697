#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/memory.hpp"

namespace pcclab::cores {

class DwarfFile;

/// What is not known stays empty.
struct SourcePlace {
    /// In pcclab's headers or runtime, or the compiler's library: nothing that an author would mend.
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

    /// The innermost function first, then each one that it was inlined into. Empty if nothing is known.
    std::vector<SourcePlace> locate(Address pc) const;
    /// Where each statement begins, with no function. Several may share an instruction.
    std::vector<Statement> statements() const;

private:
    std::shared_ptr<const DwarfFile> file_;
};

inline std::vector<SourcePlace> locate(const std::string& elf_file, Address pc) {
    return SourceMap{elf_file}.locate(pc);
}

}  // namespace pcclab::cores
