// Any bytes as machine code must do the same on both engines, and break none of the RTL's assertions.
#include "engine/fast_engine.hpp"
#include "rtl/lockstep_engine.hpp"

namespace pcclab::cores {
namespace {

/// Refuses odd calls, and answers even ones from the time and an argument.
struct Host final : Environment {
    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory /*memory*/,
                                       CallCost so_far) override {
        return registers[7] % 2 == 0 ? std::optional{registers[1] + so_far.cycles} : std::nullopt;
    }
};

void run(std::span<const std::uint8_t> code) {
    std::vector<std::uint8_t> ram(PCCLAB_STACK_BYTES + 256);
    Host host;
    const FastEngine fast{code, PCCLAB_ROM_BASE};
    LockstepEngine{fast, {code, PCCLAB_ROM_BASE}}.run(
        {PCCLAB_ROM_BASE,
         {PCCLAB_RAM_BASE, PCCLAB_ROM_BASE, 1, ~0ULL, 1ULL << 63, 0x1234'5678'9abc'def0},
         200,
         nullptr,
         128},
        {code, ram}, host);
}

}  // namespace
}  // namespace pcclab::cores

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size >= 8) pcclab::cores::run({data, size});
    return 0;
}
