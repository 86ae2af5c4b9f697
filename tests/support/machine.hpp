// Bare machine code on the engines, with no firmware around it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/fast_engine.hpp"
#include "rtl/lockstep_engine.hpp"
#include "rtl/rtl_engine.hpp"
#include "scenario/core_choice.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {

using Rom = std::vector<std::uint8_t>;

/// Links assembly at the NIC's addresses, as the file `program` of the workspace, and returns its code.
Rom assemble(const Workspace& workspace, const std::string& text);
/// The same, with a return after it.
Rom function_of(const std::string& text);
/// That program's instructions by their addresses, as objdump reads them with no aliases.
std::map<cores::Address, std::string> objdump(const Workspace& workspace);

/// A host with one call, which Linux answers in the same way: it does not know it.
struct Host final : cores::Environment {
    static constexpr std::uint64_t unknown_call = 2000;
    static constexpr std::uint64_t answer = -38;

    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, cores::Memory /*memory*/,
                                       cores::CallCost /*so_far*/) override {
        return registers[7] == unknown_call ? std::optional{answer} : std::nullopt;
    }
};

/// Code, RAM and one of the engines.
class Machine {
public:
    Machine(CoreChoice::Kind kind, Rom rom, std::size_t ram_size = 0x4000);
    Machine(Machine&&) = delete;

    cores::CallOutcome run(const cores::Call& call = {PCCLAB_ROM_BASE, {}, 1000});

    std::vector<std::uint8_t> ram;

private:
    Rom rom_;
    cores::FastEngine fast_;
    /// Null for the fast engine.
    std::unique_ptr<cores::Engine> other_;
};

}  // namespace pcclab::test
