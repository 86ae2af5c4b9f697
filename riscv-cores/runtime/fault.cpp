#include "runtime/fault.hpp"

#include <fmt/core.h>

#include "elf/source_map.hpp"
#include "support/text.hpp"

namespace pcclab::cores {
namespace {

std::string describe_address(const Image& image, Address address) {
    // An access this near to the end of a region is taken to have overrun it.
    constexpr Address near = 1 << 20;
    if (address < 4096) return fmt::format("through a null pointer (address {:#x})", address);
    if (address >= image.context() && address - image.context() < near) {
        return fmt::format("at byte {} of the flow's context, which has only {} bytes",
                           address - image.context(), sizeof pcclab_frame::context);
    }
    if (address < PCCLAB_RAM_BASE && PCCLAB_RAM_BASE - address < near) {
        return fmt::format("below the stack, which has only {} bytes (stack overflow)", PCCLAB_STACK_BYTES);
    }
    if (address - PCCLAB_ROM_BASE < image.rom.size()) {
        return fmt::format("at address {:#x}, in code or constants", address);
    }
    return fmt::format("at address {:#x}, outside its memory", address);
}

std::string describe_trap(const Image& image, const CallOutcome& outcome) {
    switch (outcome.trap) {
    case Trap::illegal_instruction:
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

FirmwareFault::FirmwareFault(const Image& image, const CallOutcome& outcome, std::string_view occasion,
                             const Backtrace& calls)
    : std::runtime_error(fmt::format(
          "the firmware {}{}\n  while {}", describe_trap(image, outcome),
          describe_place(image, !calls.empty() && calls[0] == outcome.pc ? calls : Backtrace{outcome.pc}),
          occasion)) {}

std::string describe_handling(const Event& event) {
    return fmt::format("handling the {} event of flow {:#010x} (QP {:#x}) with timestamp {}",
                       name_of(event.type), event.flow_tag, event.qp_number, event.timestamp);
}

}  // namespace pcclab::cores
