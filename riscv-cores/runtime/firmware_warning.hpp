// Firmware bugs that a real NIC would let pass in silence, and their explanation for the author.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/firmware.hpp"

namespace pcclab::cores {

struct FirmwareWarning {
    enum class Kind : std::uint8_t {
        race,
        wrong_getter,
        zero_rate,
        excess_rate,
        zero_divisor,
        floating_point,
        unreached_slot,
        bad_call,
        context_overrun,
        undefined,
        builds_differ
    };

    void list_state(auto& state) {
        state.by_name(image);
        state(kind, calls, value, event, time, host, text);
    }

    Kind kind;
    std::shared_ptr<const Image> image;
    Backtrace calls;
    /// Depending on the kind, this is the global's address, the rate, the slot, the byte of the context or
    /// the UndefinedKind. Where the builds differ, it says whether the checked one faulted.
    std::uint64_t value = 0;
    /// The event, time and host are set only if a handler raised the warning.
    std::optional<Event> event;
    Time time{};
    std::uint32_t host = 0;
    /// This is set for a bad call, undefined behaviour and a difference between the builds.
    std::string text;
};

/// Returns the warning for a bad call or a failed check, without its event, time and host.
FirmwareWarning warning_of(const BadCall& call, std::shared_ptr<const Image> image);
/// Returns the warning for a fault that only the checked build had, outside any handler.
FirmwareWarning checked_build_fault(std::shared_ptr<const Image> checked, const std::string& message);

/// Returns the warnings that can be found before any event, given that events will carry `slot`.
std::vector<FirmwareWarning> find_static_warnings(const Firmware& firmware, std::uint32_t slot);

struct ExplainedWarning {
    /// The kind is race, wrong-getter, bad-rate, zero-divisor, floating-point, unreached-slot, bad-call,
    /// context-overrun, signed-overflow, bad-shift, out-of-bounds, undefined-behaviour or builds-differ.
    std::string kind;
    /// The text reads "FILE:LINE: in f(): what happened; the cure".
    std::string text;
    /// This points to the first occurrence, among the warnings that were explained.
    const FirmwareWarning* first;
};

/// Returns one explanation for each kind and source line, however many NICs and events raised it. Races get
/// one for each global.
std::vector<ExplainedWarning> explain(std::span<const FirmwareWarning> warnings);
/// Returns only the texts of those explanations.
std::vector<std::string> warning_texts(std::span<const FirmwareWarning> warnings);

}  // namespace pcclab::cores
