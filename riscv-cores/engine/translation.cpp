#include "engine/translation.hpp"

#include <sys/mman.h>

#include "engine/x86_translator.hpp"

namespace pcclab::cores {

std::unique_ptr<const Translation> Translation::of(const DecodedProgram& program) {
    const std::optional<HostCode> host = translate_to_x86(program);
    if (!host) return nullptr;
    // The pages are never writable and executable at once. They are private, so that a forked run has its
    // own.
    const std::size_t size = host->bytes.size();
    void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    std::unique_ptr<Translation> translation{
        new Translation{{static_cast<std::uint8_t*>(pages), size}, program.ops().data()}};
    std::ranges::copy(host->bytes, translation->code_.begin());
    if (mprotect(pages, size, PROT_READ | PROT_EXEC) != 0) return nullptr;

    translation->enter_ = reinterpret_cast<decltype(enter_)>(pages);
    for (const std::uint32_t offset : host->entries)
        translation->entries_.push_back(&translation->code_[offset]);
    return translation;
}

Translation::~Translation() {
    munmap(code_.data(), code_.size());
}

}  // namespace pcclab::cores
