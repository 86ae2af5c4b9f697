#include "elf/image.hpp"

#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "elf/elf_handle.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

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
    if (header.magic != PCCLAB_ABI_MAGIC && !image.is_notification_point())
        refuse(name, "this program was not linked with pcclab's runtime");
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

void read_symbols(Image& image, Elf* elf, Elf_Data* table, std::size_t names) {
    // Names may overlap in the file, so their copies need a bound of their own.
    constexpr std::size_t most_symbols = 100'000;
    constexpr std::size_t longest_name = 200;
    GElf_Sym symbol;
    for (int i = 0; image.symbols.size() < most_symbols && gelf_getsym(table, i, &symbol) != nullptr; ++i) {
        const int type = GELF_ST_TYPE(symbol.st_info);
        const char* name =
            type == STT_FUNC || type == STT_OBJECT ? elf_strptr(elf, names, symbol.st_name) : nullptr;
        if (name == nullptr) continue;
        image.symbols.push_back({printable({name, strnlen(name, longest_name)}), symbol.st_value,
                                 symbol.st_size, type == STT_FUNC});
    }
}

/// Reads symbols, the preset, getter sites and the checked build's file. A run needs none of them, so a
/// damaged section is skipped.
void read_sections(Image& image, Elf* elf, std::string& checked_file) {
    std::size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0) return;
    bool has_symbols = false;
    for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr;
         section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        const char* name =
            gelf_getshdr(section, &header) != nullptr ? elf_strptr(elf, names, header.sh_name) : nullptr;
        if (name == nullptr || !inside(header.sh_offset, header.sh_size, 0, image.file.size())) continue;
        if (header.sh_type == SHT_SYMTAB && !std::exchange(has_symbols, true)) {
            read_symbols(image, elf, elf_getdata(section, nullptr), header.sh_link);
        } else if (std::strcmp(name, ".debug_info") == 0) {
            image.has_debug_information = true;
        } else if (name == preset_section) {
            image.preset = image.file.substr(header.sh_offset, header.sh_size);
        } else if (std::strcmp(name, ".pcclab.needs") == 0 && header.sh_size >= sizeof image.needs) {
            std::memcpy(&image.needs, &image.file[header.sh_offset], sizeof image.needs);
        } else if (name == checked_section) {
            checked_file = image.file.substr(header.sh_offset, header.sh_size);
        } else if (std::strcmp(name, ".pcclab.getters") == 0 && image.getters.empty() &&
                   header.sh_size >= sizeof(GetterSite)) {
            image.getters.resize(header.sh_size / sizeof(GetterSite));
            std::memcpy(image.getters.data(), &image.file[header.sh_offset],
                        image.getters.size() * sizeof(GetterSite));
        }
    }
    std::ranges::sort(image.getters, {}, &GetterSite::pc);
    for (const GetterSite& site : image.getters) {
        image.reads_np_rx_bytes |= (site.types & PCCLAB_READS_NP_RX_BYTES) != 0;
        image.reads_sent_bytes |= (site.types & PCCLAB_READS_SENT_BYTES) != 0;
    }
}

Image load_one_build(std::string file, const std::string& name, std::string& checked_file) {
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
    read_sections(image, elf.get(), checked_file);
    if (image.needs.context_bytes > PCCLAB_MAX_CONTEXT_BYTES) refuse(name, "it declares too large a context");

    constexpr std::size_t alignment = 8;
    image.ram.resize((image.ram.size() + alignment - 1) / alignment * alignment + sizeof(pcclab_frame));
    return image;
}

}  // namespace

const Symbol* Image::symbol_at(Address address) const {
    const auto found =
        std::ranges::find_if(symbols, [&](const Symbol& symbol) { return symbol.holds(address); });
    return found == symbols.end() ? nullptr : &*found;
}

Image Image::load(std::string file, const std::string& name) {
    std::string checked_file;
    Image image = load_one_build(std::move(file), name, checked_file);
    if (checked_file.empty()) return image;
    std::string unused;
    image.checked = std::make_shared<const Image>(
        load_one_build(std::move(checked_file), "the checked build in " + name, unused));
    return image;
}

}  // namespace pcclab::cores
