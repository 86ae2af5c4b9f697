// Ownership of a libelf descriptor.
#pragma once

#include <libelf.h>

#include <memory>
#include <string>

namespace pcclab::cores {

/// libelf's view of a file in memory. It keeps a copy, because libelf may write to what it reads.
class ElfHandle {
public:
    explicit ElfHandle(std::string bytes) : bytes_(std::move(bytes)) {
        elf_version(EV_CURRENT);
        elf_.reset(elf_memory(bytes_.data(), bytes_.size()));
    }
    ElfHandle(ElfHandle&&) = delete;

    /// Returns null if libelf refused the file.
    Elf* get() const { return elf_.get(); }

private:
    std::string bytes_;
    std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
};

}  // namespace pcclab::cores
