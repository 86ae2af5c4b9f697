#include "runtime/fault.hpp"

#include <fmt/core.h>

#include "elf/source_map.hpp"
#include "runtime/host_call.hpp"
#include "runtime/runtime_settings.hpp"
#include "support/text.hpp"

namespace pcclab::cores {
namespace {

std::string describe_address(const Image& image, Address address) {
    // An access this near to the end of a region is taken to have overrun it.
    constexpr Address near = 1 << 20;
    if (address < 4096) return fmt::format("through a null pointer (address {:#x})", address);
    if (const Address byte = address - image.context(); byte < near) {
        return fmt::format(
            "at byte {} of the flow's context, which has only {} bytes{}", byte, image.context_bytes(),
            byte + sizeof(std::uint64_t) <= overrun_context_bytes
                ? " (a NIC does not check this; to run on with a warning, add --set nic.context_overrun=warn)"
                : "");
    }
    if (address < PCCLAB_RAM_BASE && PCCLAB_RAM_BASE - address < near) {
        return fmt::format("below the stack, which has only {} bytes (stack overflow)", PCCLAB_STACK_BYTES);
    }
    if (address - PCCLAB_ROM_BASE < image.rom.size()) {
        return fmt::format("at address {:#x}, in code or constants", address);
    }
    return fmt::format("at address {:#x}, outside its memory", address);
}

/// Where GCC puts an ebreak, clang puts `unimp`, which in compressed code is all zeros.
bool is_unimp(const Image& image, Address pc) {
    std::array<std::uint8_t, 8> no_ram{};
    std::uint16_t half = 0;
    return Memory{image.rom, no_ram}.load(pc, half) && half == 0;
}

std::string describe_place(const Image& image, const Backtrace& calls) {
    const SourceMap map{image.file};
    std::string text;
    for (const Address& pc : calls) {
        std::vector<SourcePlace> places = map.locate(pc);
        if (const Symbol* symbol = image.symbol_at(pc); places.empty()) {
            places.push_back({symbol != nullptr ? symbol->name : "?"});
        }
        for (const SourcePlace& place : places) {
            const bool first = text.empty();
            const char* link = &place != places.data() ? "inlined into" : "called from";
            text += fmt::format("\n  {} {}()", first ? "in" : link, place.function);
            if (place.line != 0) text += fmt::format(" at {}:{}", place.file, place.line);
            if (first) text += fmt::format(", pc {:#x}", pc);
        }
    }
    return text;
}

}  // namespace

std::string describe_trap(const Image& image, const CallOutcome& outcome) {
    switch (outcome.trap) {
    case Trap::illegal_instruction:
        if (is_unimp(image, outcome.pc)) return "ran into a trap (unimp), which is an illegal instruction";
        return "ran an illegal instruction (the cores are RV64IMAC with Zbb and Zbs)";
    case Trap::breakpoint:
        return "ran into a trap (ebreak), which the compiler also puts where it sees a null pointer used or "
               "a division by zero";
    case Trap::bad_load:
        return "read " + describe_address(image, outcome.value);
    case Trap::bad_store:
        return "wrote " + describe_address(image, outcome.value);
    case Trap::bad_jump:
        return fmt::format("jumped to address {:#x}, which holds no code", outcome.value);
    case Trap::misaligned_atomic:
        return fmt::format("made a misaligned atomic access at address {:#x}", outcome.value);
    case Trap::bad_host_call:
        return fmt::format("gave the runtime a bad pointer or id (call {})", outcome.value);
    case Trap::budget_spent:
        return fmt::format(
            "did not return within its budget, after {} (an endless loop? nic.instruction_budget is the "
            "limit for a handler)",
            counted(outcome.work.instructions, "instruction"));
    case Trap::none:
        break;
    }
    return "returned";
}

FirmwareFault::FirmwareFault(const Image& image, const CallOutcome& outcome, std::string_view occasion,
                             const Backtrace& calls)
    : std::runtime_error(fmt::format(
          "the firmware {}{}\n  while {}", describe_trap(image, outcome),
          describe_place(image, !calls.empty() && calls[0] == outcome.pc ? calls : Backtrace{outcome.pc}),
          occasion)) {}

std::string extras_text(const CcResult& result) {
    std::string text = result.wants_probe ? " and a probe" : "";
    if (result.has_window) text += fmt::format(" and a window of {} bytes", result.window);
    if (result.path_count != 0) text += " and the paths " + to_hex(result.chosen_paths());
    return text;
}

std::string describe_handling(const Event& event) {
    return fmt::format("handling the {} event of flow {:#010x} (QP {:#x}) with timestamp {}",
                       name_of(event.type), event.flow_tag, event.qp_number, event.timestamp);
}

}  // namespace pcclab::cores
