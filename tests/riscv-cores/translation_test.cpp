// The cases in which translated code works differently from the interpreter. Lockstep compares the two on
// every call.
#include <gmock/gmock.h>

#include "support/machine.hpp"

namespace pcclab::cores {
namespace {

struct HitLog final : Environment {
    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> /*registers*/, Memory /*memory*/,
                                       CallCost /*so_far*/) override {
        return watch_hits.size();
    }
    void on_watch_hits(std::span<const WatchHit> seen) override {
        watch_hits.insert(watch_hits.end(), seen.begin(), seen.end());
    }

    std::vector<WatchHit> watch_hits;
};

TEST(Translation, IsUsedWhereTheHostAllowsIt) {
    const test::Rom rom = test::function_of("");
#ifdef __x86_64__
    const bool allowed = __builtin_cpu_supports("bmi2") != 0;
#else
    const bool allowed = false;
#endif
    EXPECT_EQ(FastEngine(rom, PCCLAB_ROM_BASE).is_translated(), allowed);
    EXPECT_FALSE(FastEngine(rom, PCCLAB_ROM_BASE, {}, FastEngine::Mode::interpreted).is_translated());
}

TEST(Translation, ReportsMoreStoresThanItsFrameHoldsBeforeTheNextHostCall) {
    const test::Rom rom = test::function_of(
        "li a1, 0x10002000; li a2, 40; 1: sd a2, 8(a1); sb a2, 64(a1); addi a2, a2, -1; bnez a2, 1b; ecall");
    for (const auto mode : {FastEngine::Mode::fastest, FastEngine::Mode::interpreted}) {
        std::vector<std::uint8_t> ram(0x4000);
        HitLog log;
        const CallOutcome outcome = FastEngine{rom, PCCLAB_ROM_BASE, {}, mode}.run(
            {.entry = PCCLAB_ROM_BASE, .budget = 1000, .watched_bytes = 64}, {rom, ram}, log);
        EXPECT_EQ(outcome.value, 40);
        ASSERT_EQ(log.watch_hits.size(), 40);
        for (std::uint64_t i = 0; i < 40; ++i) {
            EXPECT_EQ(log.watch_hits[i].address, 0x10002008);
            EXPECT_EQ(log.watch_hits[i].before, i == 0 ? 0 : 41 - i);
        }
    }
}

}  // namespace
}  // namespace pcclab::cores
