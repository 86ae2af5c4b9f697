#include "runtime/firmware_warning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "elf/source_map.hpp"
#include "support/text.hpp"

namespace pcclab::cores {
namespace {

using Kind = FirmwareWarning::Kind;

/// libgcc names its floating-point routines after the machine modes of their operands, as in __adddf3 and
/// __floatsisf.
bool is_soft_float(const Symbol& symbol) {
    const std::string& name = symbol.name;
    return symbol.is_function && name.starts_with("__") && name.find('_', 2) == std::string::npos &&
           (name.find("sf") != std::string::npos || name.find("df") != std::string::npos ||
            name.find("tf") != std::string::npos);
}

/// Finds the first call of a floating-point routine from outside those routines.
std::optional<Address> find_floating_point(const Image& image) {
    constexpr std::size_t most_routines = 200;
    std::vector<const Symbol*> routines;
    for (const Symbol& symbol : image.symbols) {
        if (is_soft_float(symbol) && routines.size() < most_routines) routines.push_back(&symbol);
    }
    if (routines.empty()) return std::nullopt;
    const auto is_routine = [&](Address pc) {
        return std::ranges::any_of(routines, [&](const Symbol* routine) { return routine->holds(pc); });
    };
    std::array<std::uint8_t, 8> no_ram{};
    const Memory memory{image.rom, no_ram};
    for (Address pc = image.code_base; pc < image.code_base + image.code_size;) {
        const Instruction instruction = instruction_at(memory, pc);
        // Where the linker does not shorten calls, each is an auipc and a jalr.
        const Instruction next = instruction_at(memory, pc + instruction.length);
        const bool is_long_call = instruction.opcode == Opcode::auipc && next.opcode == Opcode::jalr;
        const Address target =
            pc + static_cast<Address>(instruction.imm) + (is_long_call ? static_cast<Address>(next.imm) : 0);
        if ((instruction.opcode == Opcode::jal || is_long_call) && is_routine(target) && !is_routine(pc))
            return pc;
        pc += instruction.opcode == Opcode::illegal ? 2 : instruction.length;
    }
    return std::nullopt;
}

std::string variable_of(const FirmwareWarning& warning) {
    const Symbol* symbol = warning.image->symbol_at(warning.value);
    // The compiler adds a suffix to the name of a function's static variable.
    return symbol != nullptr ? symbol->name.substr(0, symbol->name.find('.'))
                             : fmt::format("at {:#x}", warning.value);
}

const char* name_of_undefined(UndefinedKind kind) {
    if (kind == UndefinedKind::signed_overflow) return "signed-overflow";
    if (kind == UndefinedKind::bad_shift) return "bad-shift";
    return kind == UndefinedKind::out_of_bounds ? "out-of-bounds" : "undefined-behaviour";
}

/// Returns what tells a warning from others of its kind at the same place. The operands of an undefined
/// operation do not, and neither do the answers in which the builds differ.
std::string variant_of(const FirmwareWarning& warning) {
    if (warning.kind == Kind::bad_call) return warning.text;
    const bool has_variants = warning.kind == Kind::unreached_slot || warning.kind == Kind::undefined ||
                              warning.kind == Kind::builds_differ;
    return has_variants ? std::to_string(warning.value) : "";
}

/// Returns the warning's kind and text. `callee` is the function of the interface that the author's line
/// called, if any.
std::pair<const char*, std::string> describe(const FirmwareWarning& warning, const std::string& callee) {
    switch (warning.kind) {
    case Kind::race:
        return {"race",
                fmt::format(
                    "the global {} is written while a handler on another core also writes it, so on a NIC "
                    "updates would be lost; keep it in the flow's context, or keep one for each "
                    "doca_pcc_dev_thread_rank()",
                    variable_of(warning))};
    case Kind::wrong_getter:
        return {"wrong-getter",
                fmt::format("{}() is not for {} events, and returns whatever shares its bytes; test the "
                            "event's type first",
                            callee.empty() ? "a getter" : callee, name_of(warning.event->type))};
    case Kind::zero_rate:
        return {"bad-rate",
                "the rate is 0, which stops the flow, and with it the events that could start it again; "
                "return at least 1"};
    case Kind::excess_rate:
        return {"bad-rate", fmt::format("the rate is {}, above DOCA_PCC_DEV_MAX_RATE ({}), and counts as "
                                        "that; clamp it, and look for a subtraction that went below 0",
                                        warning.value, line_rate_units)};
    case Kind::zero_divisor:
        return {"zero-divisor",
                "division by zero, which does not trap: the quotient is all ones and the remainder is the "
                "dividend; test the divisor first"};
    case Kind::floating_point:
        return {"floating-point",
                "this uses floating point, which the cores lack: it runs here as slow library calls, and may "
                "not link for a NIC; use fixed point, as with doca_pcc_dev_fxp_mult"};
    case Kind::bad_call:
        return {"bad-call", warning.text};
    case Kind::context_overrun:
        return {
            "context-overrun",
            fmt::format("this reaches byte {} of the flow's context, which has only {} bytes; here each flow "
                        "keeps what lies beyond, but on a NIC that memory may have another use; shrink the "
                        "structure, or move fields to a global table",
                        warning.value, sizeof(Context))};
    case Kind::undefined:
        return {name_of_undefined(static_cast<UndefinedKind>(warning.value)), warning.text};
    case Kind::builds_differ:
        return {"builds-differ",
                warning.text + "; the figures are the optimised build's, " +
                    (warning.value != 0 ? "and that NIC is checked no further"
                                        : "and another compiler may give others") +
                    "; look for undefined behaviour, such as a variable that is read before it is set"};
    case Kind::unreached_slot:
        break;
    }
    return {
        "unreached-slot",
        fmt::format("no event reaches slot {0}, so its algorithm never runs; set nic.algo_slot = {0} (on a "
                    "NIC, connect with ECE), and see that doca_pcc_dev_user_init leaves some events on",
                    warning.value)};
}

}  // namespace

FirmwareWarning warning_of(const BadCall& call, std::shared_ptr<const Image> image) {
    FirmwareWarning warning{
        .kind = Kind::bad_call, .image = std::move(image), .calls = call.calls, .text = call.text};
    if (call.undefined) {
        warning.kind = call.undefined == UndefinedKind::zero_divisor ? Kind::zero_divisor : Kind::undefined;
        warning.value = static_cast<std::uint64_t>(*call.undefined);
    }
    return warning;
}

FirmwareWarning checked_build_fault(std::shared_ptr<const Image> checked, const std::string& message) {
    std::vector<std::string> lines = split(message, '\n');
    for (std::string& line : lines) line = std::string{trim(line)};
    const Address entry = checked->header.algo;
    return {.kind = Kind::builds_differ,
            .image = std::move(checked),
            .calls = {entry},
            .value = 1,
            .text = "in the checked build alone, " + join(lines, " ")};
}

std::vector<FirmwareWarning> find_static_warnings(const Firmware& firmware, std::uint32_t slot) {
    std::vector<FirmwareWarning> warnings;
    if (const auto pc = find_floating_point(firmware.image())) {
        warnings.push_back({Kind::floating_point, firmware.shared_image(), {*pc}});
    }
    const bool takes_events =
        std::ranges::any_of(event_types, [&](EventType type) { return firmware.takes(type); });
    for (const auto& [number, calls] : firmware.catalog().enabled_slots) {
        if (number != PCCLAB_INTERNAL_SLOT && (number != slot || !takes_events)) {
            warnings.push_back({Kind::unreached_slot, firmware.shared_image(), calls, number});
        }
    }
    for (const BadCall& call : firmware.bad_calls())
        warnings.push_back(warning_of(call, firmware.shared_image()));
    const std::shared_ptr<const Image>& checked = firmware.image().checked;
    for (const BadCall& call : firmware.checked_bad_calls()) {
        if (call.undefined) warnings.push_back(warning_of(call, checked));
    }
    if (!firmware.checked_fault().empty())
        warnings.push_back(checked_build_fault(checked, firmware.checked_fault()));
    return warnings;
}

std::vector<ExplainedWarning> explain(std::span<const FirmwareWarning> warnings) {
    std::vector<ExplainedWarning> explained;
    std::map<const Image*, SourceMap> maps;
    // Thousands of NICs raise the same few warnings, and finding a source line is slow.
    std::set<std::tuple<const Image*, Kind, Backtrace, std::string>> looked_up;
    std::set<std::pair<Kind, std::string>> said;
    for (const FirmwareWarning& warning : warnings) {
        const std::string variant = variant_of(warning);
        if (!looked_up.emplace(warning.image.get(), warning.kind, warning.calls, variant).second) continue;
        const SourceMap& map = maps.try_emplace(warning.image.get(), warning.image->file).first->second;
        std::vector<SourcePlace> places;
        for (const Address pc : warning.calls) std::ranges::copy(map.locate(pc), std::back_inserter(places));
        // The shared helpers only pass on what their caller decided.
        const auto own = std::ranges::find_if(places, [](const SourcePlace& place) {
            return !place.is_runtime() && !place.file.starts_with("firmware/common/");
        });
        const std::string where = own == places.end()
                                      ? fmt::format("at pc {:#x}", warning.calls.at(0))
                                      : fmt::format("{}:{}: in {}()", own->file, own->line, own->function);
        if (!said.emplace(warning.kind, warning.kind == Kind::race ? variable_of(warning) : where + variant)
                 .second)
            continue;
        const auto [kind, text] = describe(warning, own == places.begin() ? "" : (own - 1)->function);
        explained.push_back({kind, where + ": " + text, &warning});
    }
    return explained;
}

std::vector<std::string> warning_texts(std::span<const FirmwareWarning> warnings) {
    std::vector<std::string> texts;
    for (ExplainedWarning& warning : explain(warnings)) texts.push_back(std::move(warning.text));
    return texts;
}

}  // namespace pcclab::cores
