#include "elf/image.hpp"

#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>

#include "elf/elf_handle.hpp"
#include "support/error.hpp"

namespace pcclab::cores {
namespace {

[[noreturn]] void refuse(const std::string& name, std::string_view problem) {
    throw InputError({name}, problem, "make the file with `pcclab firmware build SOURCE -o FILE.elf`");
}

bool inside(Address address, std::uint64_t size, Address base, std::uint64_t limit) {
    return address >= base && size <= limit && address - base <= limit - size;
}

void check_machine(Elf* elf, const std::string& name) {
    GElf_Ehdr header;
    if (elf == nullptr || elf_kind(elf) != ELF_K_ELF || gelf_getehdr(elf, &header) == nullptr) {
        refuse(name, "this is not an ELF file, or it is cut short");
    }
    if (header.e_machine != EM_RISCV || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB) {
        refuse(name, "this ELF file is not for 64-bit, little-endian RISC-V");
    }
    if (header.e_type != ET_EXEC) refuse(name, "this ELF file is not a linked program");
}

void load_segment(Image& image, const GElf_Phdr& segment, const std::string& name) {
    if (segment.p_filesz > segment.p_memsz ||
        !inside(segment.p_offset, segment.p_filesz, 0, image.file.size())) {
        refuse(name, "the file is cut short or damaged");
    }
    const bool in_rom = inside(segment.p_vaddr, segment.p_memsz, PCCLAB_ROM_BASE, PCCLAB_ROM_LIMIT);
    if (!in_rom && !inside(segment.p_vaddr, segment.p_memsz, PCCLAB_RAM_BASE, PCCLAB_RAM_LIMIT)) {
        refuse(name, fmt::format(
                         "its segment at {:#x} lies outside the NIC's memory (1 MiB of code, 16 MiB of data)",
                         segment.p_vaddr));
    }
    std::vector<std::uint8_t>& memory = in_rom ? image.rom : image.ram;
    const std::size_t offset = segment.p_vaddr - (in_rom ? PCCLAB_ROM_BASE : PCCLAB_RAM_BASE);
    memory.resize(std::max(memory.size(), offset + segment.p_memsz));
    std::memcpy(&memory[offset], &image.file[segment.p_offset], segment.p_filesz);

    if (in_rom && (segment.p_flags & PF_X) != 0) {
        image.code_base = segment.p_vaddr;
        image.code_size = segment.p_memsz;
    }
}

void read_header(Image& image, const std::string& name) {
    pcclab_header& header = image.header;
    if (image.rom.size() >= sizeof header) std::memcpy(&header, image.rom.data(), sizeof header);
    if (header.magic != PCCLAB_ABI_MAGIC) refuse(name, "this program was not linked with pcclab's runtime");
    if (header.version != PCCLAB_ABI_VERSION) {
        refuse(name, fmt::format("it is for ABI version {}, and this pcclab runs version {}", header.version,
                                 PCCLAB_ABI_VERSION));
    }
    const auto is_code = [&](Address entry) { return inside(entry, 2, image.code_base, image.code_size); };
    const bool sound = is_code(header.init) && is_code(header.algo) && is_code(header.set_algo_params) &&
                       image.code_base % 2 == 0 && header.device % alignof(pcclab_device) == 0 &&
                       inside(header.device, sizeof(pcclab_device), PCCLAB_RAM_BASE, image.ram.size());
    if (!sound) refuse(name, "its table of entry points is damaged");
}

}  // namespace

Image Image::load(std::string file, const std::string& name) {
    const ElfHandle elf{file};
    check_machine(elf.get(), name);
    Image image{.file = std::move(file)};
    image.ram.resize(PCCLAB_STACK_BYTES);

    constexpr std::size_t most_segments = 64;
    std::size_t segments = 0;
    if (elf_getphdrnum(elf.get(), &segments) != 0 || segments > most_segments) {
        refuse(name, "the file is cut short or damaged");
    }
    for (std::size_t i = 0; i < segments; ++i) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf.get(), static_cast<int>(i), &segment) == nullptr) {
            refuse(name, "the file is cut short or damaged");
        }
        if (segment.p_type == PT_LOAD && segment.p_memsz != 0) load_segment(image, segment, name);
    }
    read_header(image, name);

    constexpr std::size_t alignment = 8;
    image.ram.resize((image.ram.size() + alignment - 1) / alignment * alignment + sizeof(pcclab_frame));
    return image;
}

}  // namespace pcclab::cores
