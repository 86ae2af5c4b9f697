// The C++ wrapper of pcc_core.sv.
#pragma once

#include <memory>
#include <optional>

#include "rtl/core_pins.hpp"

class Vpcc_core;  // NOLINT(readability-identifier-naming): Verilator's name

namespace pcclab::cores {

/// A view of a program's instructions, and the address at which they start.
struct CodeView {
    /// Returns the 32 bits at `pc`, and a bit for each half of them that is not code.
    std::pair<std::uint32_t, std::uint8_t> fetch(Address pc) const;

    std::span<const std::uint8_t> bytes;
    Address base = 0;
};

/// The Verilated core with its memories and host, run an instruction at a time. It is clocked only during a
/// call, and takes no memory before its first.
class RtlCore {
public:
    /// The code and the log, if any, must outlive the core.
    explicit RtlCore(CodeView code, PinLog* log = nullptr);
    RtlCore(RtlCore&&) = delete;
    ~RtlCore();

    /// Starts a call, and abandons any that has not ended.
    void start(const Call& call);
    /// Finishes the instruction at pc(), if any, and stops before the next has changed anything. Returns
    /// false once the call has ended.
    bool advance(Memory memory, Environment& environment);

    Address pc() const;
    CallCost work() const;
    /// Returns the registers as the core's retire port has reported them.
    const std::array<std::uint64_t, 32>& registers() const { return registers_; }
    /// Returns where the last advance() wrote to memory, if it did.
    std::optional<Address> store() const { return store_; }
    /// Returns how the call ended. It must have ended.
    CallOutcome outcome() const;
    const CodeView& code() const { return code_; }

private:
    void serve_data(Memory memory, CycleInputs& inputs);
    void serve_host(Memory memory, Environment& environment, CycleInputs& inputs);

    CodeView code_;
    PinLog* log_;
    std::vector<CycleInputs>* logged_ = nullptr;
    std::unique_ptr<Vpcc_core> model_;
    std::array<std::uint64_t, 32> registers_{};
    std::array<std::uint64_t, 8> host_arguments_{};
    std::optional<Address> store_;
};

}  // namespace pcclab::cores
