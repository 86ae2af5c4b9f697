// Loading a firmware's ELF file into the NIC's memory layout.
#pragma once

#include <pcclab_abi.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/engine.hpp"

namespace pcclab::cores {

/// A function or variable of the ELF file's symbol table.
struct Symbol {
    bool holds(Address other) const { return other - address < size; }

    std::string name;
    Address address = 0;
    std::uint64_t size = 0;
    bool is_function = false;
};

inline constexpr std::string_view preset_section = ".pcclab.preset";
/// This section holds a second ELF file: the same sources, compiled with tests for undefined behaviour.
inline constexpr std::string_view checked_section = ".pcclab.checked";

/// A firmware ELF file, checked and laid out as the ABI says.
struct Image {
    /// `name` is for messages. Throws InputError unless `file` is firmware for this ABI.
    static Image load(std::string file, const std::string& name);

    std::span<const std::uint8_t> code() const {
        return std::span{rom}.subspan(code_base - PCCLAB_ROM_BASE, code_size);
    }
    Address frame() const { return PCCLAB_RAM_BASE + ram.size() - sizeof(pcclab_frame); }
    Address context() const { return frame() + offsetof(pcclab_frame, context); }
    bool is_notification_point() const { return header.magic == PCCLAB_ABI_NP_MAGIC; }
    bool has(std::uint32_t feature) const { return (needs.features & feature) != 0; }
    /// Returns the size of a flow's context, which firmware may have declared to be more than DOCA's.
    std::uint32_t context_bytes() const {
        return std::max<std::uint32_t>((needs.context_bytes + 7) / 8 * 8, sizeof pcclab_frame::context);
    }
    /// Returns the function or variable that holds `address`, or null.
    const Symbol* symbol_at(Address address) const;

    std::string file;
    pcclab_header header{};
    std::vector<std::uint8_t> rom;
    /// RAM holds the stack, data and call frame as they are before any code has run.
    std::vector<std::uint8_t> ram;
    Address code_base = PCCLAB_ROM_BASE;
    std::size_t code_size = 0;
    std::vector<GetterSite> getters;
    /// The responder's and the flow's totals of bytes are kept only for firmware that has their getters.
    bool reads_np_rx_bytes = false;
    bool reads_sent_bytes = false;
    /// This is all zeros for firmware that keeps to DOCA.
    pcclab_needs needs{};
    std::vector<Symbol> symbols;
    bool has_debug_information = false;
    /// The text of `preset_section`. Only the harness interprets it.
    std::string preset;
    /// The checked build, or null if the file has none.
    std::shared_ptr<const Image> checked;
};

}  // namespace pcclab::cores
