// The meaning and timing of instructions, on each engine.
#include <gmock/gmock.h>

#include <cmath>

#include "support/machine.hpp"
#include "support/random.hpp"
#include "support/simulation.hpp"

namespace pcclab::cores {
namespace {

using Kind = CoreChoice::Kind;

/// Each test checks the fast engine and the RTL core against the same figures, and then the two in lockstep.
class EachEngine : public testing::TestWithParam<Kind> {
protected:
    static CallOutcome run(const std::string& assembly) {
        return test::Machine{GetParam(), test::function_of(assembly)}.run();
    }
    /// Returns the cycles beyond the four that fill the pipeline and the three of the return.
    static std::uint32_t cycles(const std::string& assembly) { return run(assembly).work.cycles - 7; }
};

INSTANTIATE_TEST_SUITE_P(Cores, EachEngine, testing::Values(Kind::fast, Kind::rtl, Kind::lockstep),
                         [](const auto& engine) {
                             return std::string{name_in(CoreChoice::kinds, engine.param)};
                         });

TEST_P(EachEngine, FollowsThePublishedTimingTable) {
    EXPECT_EQ(cycles(""), 0);
    EXPECT_EQ(cycles("ld a0, 0(sp); addi a1, a2, 1"), 2);
    EXPECT_EQ(cycles("ld a0, 0(sp); addi a1, a0, 1"), 3);
    EXPECT_EQ(cycles("ld zero, 0(sp); addi a1, zero, 1"), 2);
    EXPECT_EQ(cycles("sd a0, 3(sp); ld a0, 5(sp)"), 2);
    EXPECT_EQ(cycles("j 1f; 1: beqz a0, 2f; 2: bnez a0, 3f; 3:"), 3 + 3 + 1);
    EXPECT_EQ(cycles("amoadd.w a0, a1, (sp); mul a1, a2, a3"), 2 + 3);
    EXPECT_EQ(cycles("lr.d a0, (sp); sc.d a1, a0, (sp)"), 2 + 1 + 2);
    EXPECT_EQ(cycles("mul a0, a0, a0; div a0, a0, a1; remw a0, a0, a1"), 3 + 66 + 34);
    EXPECT_EQ(cycles(".insn r CUSTOM_0, 0, 0, a0, a0, x0"), 34);
    EXPECT_EQ(cycles(".insn r CUSTOM_0, 1, 0, a0, a0, x0; .insn r CUSTOM_0, 2, 0, a0, a0, x0"), 18 + 18);
    EXPECT_EQ(cycles("li a7, 2000; ecall; addi a0, a0, 1"), 1 + 5 + 1);

    const CallOutcome loop = run("li a0, 10; 1: addi a0, a0, -1; bnez a0, 1b");
    EXPECT_EQ(loop.work.instructions, 1 + 20 + 1);
    EXPECT_EQ(loop.work.cycles, 7 + 1 + 20 + 9 * 2);
}

TEST_P(EachEngine, TrapsOnEverythingOutsideItsRules) {
    const auto trap = [](const std::string& assembly) {
        const CallOutcome outcome = run(".option norvc; " + assembly);
        return std::tuple{outcome.trap, outcome.pc - PCCLAB_ROM_BASE, outcome.value};
    };
    using std::tuple;
    EXPECT_EQ(trap("nop; 1: j 1b"), tuple(Trap::budget_spent, 4, 0));
    EXPECT_EQ(trap("nop; .word 0xffffffff"), tuple(Trap::illegal_instruction, 4, 0));
    EXPECT_EQ(trap("ebreak"), tuple(Trap::breakpoint, 0, 0));
    EXPECT_EQ(trap("li a7, 77; ecall"), tuple(Trap::bad_host_call, 4, 77));
    EXPECT_EQ(trap("nop; jr sp"), tuple(Trap::bad_jump, 4, 0x10002000));
    EXPECT_EQ(trap("nop; j .+0x1000"), tuple(Trap::bad_jump, 4, 0x11004));
    EXPECT_EQ(trap("j .-0x10"), tuple(Trap::bad_jump, 0, PCCLAB_RETURN_ADDRESS));
    EXPECT_EQ(trap("auipc a0, 0; sw zero, 0(a0)"), tuple(Trap::bad_store, 4, 0x10000));
    EXPECT_EQ(trap("auipc a0, 0; amoor.w a1, a1, (a0)"), tuple(Trap::bad_store, 4, 0x10000));
    EXPECT_EQ(trap("addi a0, sp, 2; amoadd.w a1, a1, (a0)"), tuple(Trap::misaligned_atomic, 4, 0x10002002));
    EXPECT_EQ(trap("addi a0, sp, 4; lr.d a1, (a0)"), tuple(Trap::misaligned_atomic, 4, 0x10002004));
    EXPECT_EQ(trap("lr.w a1, (zero)"), tuple(Trap::bad_load, 0, 0));
    EXPECT_EQ(trap("sc.w a1, a1, (zero)"), tuple(Trap::bad_store, 0, 0));
    EXPECT_EQ(trap("li a0, 0x10004000; ld a1, -7(a0)"), tuple(Trap::bad_load, 4, 0x10003ff9));
    EXPECT_EQ(trap("ld zero, -1(zero)"), tuple(Trap::bad_load, 0, ~0ULL));
    EXPECT_EQ(run("li a0, 0x10003ff8; ld a1, 0(a0)").trap, Trap::none);
    EXPECT_EQ(run("1: j 1b").work.instructions, 1000);
}

TEST_P(EachEngine, TrapsAtTheEndOfItsCode) {
    const test::Rom nops{1, 0, 1, 0, 1, 0, 1, 0};
    const CallOutcome fell_off = test::Machine{GetParam(), nops}.run();
    EXPECT_EQ(std::tuple(fell_off.trap, fell_off.pc, fell_off.work.instructions),
              std::tuple(Trap::bad_jump, 0x10008, 4));
    const test::Rom half_an_addi{1, 0, 1, 0, 1, 0, 0x13, 0};
    EXPECT_EQ(test::Machine(GetParam(), half_an_addi).run().trap, Trap::illegal_instruction);
}

TEST_P(EachEngine, FaultsPrecisely) {
    for (const char* fault : {"ld a1, 0(zero)", "ebreak", "unimp", "ecall", "lr.w a1, (a0)", "jr a0"}) {
        test::Machine machine{GetParam(), test::function_of(std::string{"li a0, 1; sb a0, 0(sp); "} + fault +
                                                            "; sb a0, 1(sp); sb a0, 2(sp)")};
        EXPECT_EQ(machine.run().work.instructions, 2) << fault;
        EXPECT_THAT(std::span(&machine.ram[PCCLAB_STACK_BYTES], 3), testing::ElementsAre(1, 0, 0)) << fault;
    }
}

TEST_P(EachEngine, KeepsNothingFromOneCallToTheNext) {
    // The first call faults with a register set, a reservation held, and a division begun.
    test::Machine machine{GetParam(), test::function_of(R"(
        bnez a1, 1f; li t0, 9; lr.w a0, (sp); ebreak; div a0, a0, a0
        1: sc.w a0, a1, (sp); add a0, a0, t0; divu a0, a0, a1)")};
    EXPECT_EQ(machine.run().trap, Trap::breakpoint);
    const CallOutcome second = machine.run({PCCLAB_ROM_BASE, {0, 1}, 100});
    EXPECT_EQ(second.value, 1);
    EXPECT_EQ(second.work.cycles, 7 + 3 + 3 + 1 + 66);
}

TEST_P(EachEngine, CountsAWordsTrailingZerosInThatWordAlone) {
    // QEMU 7.2 gives 40 for the first, against the manual, so the random programs keep clear of it.
    EXPECT_EQ(run("li a0, 1 << 40; ctzw a0, a0").value, 32);
    EXPECT_EQ(run("li a0, -1 << 31; ctzw a0, a0").value, 31);
    EXPECT_EQ(run("li a0, 12; ctzw a0, a0").value, 2);
}

TEST_P(EachEngine, CanJumpIntoTheMiddleOfAnInstruction) {
    // The upper half of this lui is the compressed "li a0, 5".
    EXPECT_EQ(run(".option norvc; j 1f+2; 1: .word 0x451505b7").value, 5);
}

TEST_P(EachEngine, ShowsATracerEachInstructionBeforeItActs) {
    struct Trace final : Tracer {
        void before(Address pc, std::span<std::uint64_t, 32> registers, Memory memory,
                    CallCost so_far) override {
            seen.push_back({pc - PCCLAB_ROM_BASE, registers[reg::a0],
                            memory.view<std::uint64_t>(registers[reg::sp]), so_far.cycles});
        }
        std::vector<std::array<std::uint64_t, 4>> seen;
    } trace;
    test::Machine{GetParam(), test::function_of(".option norvc; mul a0, a0, a0; sd a0, 0(sp); j 1f; nop; 1:")}
        .run({PCCLAB_ROM_BASE, {3}, 100, &trace});
    const decltype(trace.seen) expected{{0, 3, 0, 4}, {4, 9, 0, 7}, {8, 9, 9, 8}, {16, 9, 9, 11}};
    EXPECT_EQ(trace.seen, expected);
}

TEST(RtlEngine, RefusesATracerThatChangesARegister) {
    struct RegisterChanger final : Tracer {
        void before(Address /*pc*/, std::span<std::uint64_t, 32> registers, Memory /*memory*/,
                    CallCost /*so_far*/) override {
            ++registers[reg::a0];
        }
    } changer;
    test::Machine machine{Kind::rtl, test::function_of("addi a0, a0, 1")};
    EXPECT_THAT(test::complaint([&] {
                    machine.run({PCCLAB_ROM_BASE, {}, 100, &changer});
                }),
                testing::HasSubstr("--core fast"));
    EXPECT_EQ(machine.run().value, 1);
}

/// Runs the fixed-point instruction with this funct3.
auto fixed_point(Kind engine, int funct3) {
    const auto machine = std::make_shared<test::Machine>(
        engine, test::function_of(".insn r CUSTOM_0, " + std::to_string(funct3) + ", 0, a0, a0, x0"));
    // The operand's upper word must not matter.
    return [machine](std::uint32_t x) {
        return static_cast<std::int64_t>(machine->run({PCCLAB_ROM_BASE, {0xabcdULL << 32 | x}, 10}).value);
    };
}

/// Returns each power of two with its neighbours, and then numbers of every magnitude.
std::vector<std::uint32_t> fixed_point_operands() {
    std::vector<std::uint32_t> operands;
    for (std::uint32_t power = 1; power != 0; power <<= 1)
        operands.insert(operands.end(), {power - 1, power, power + 1, -power});
    Random random{1, RandomStream::jobs, 0};
    for (int i = 0; i < 5000; ++i) {
        const auto x = static_cast<std::uint32_t>(random.next() >> (32 + random.below(32)));
        operands.insert(operands.end(), {x, -x});
    }
    return operands;
}

TEST_P(EachEngine, MakesTheExactReciprocal) {
    const auto reciprocal = fixed_point(GetParam(), 0);
    for (const std::uint32_t raw : fixed_point_operands()) {
        const std::int64_t x = static_cast<std::int32_t>(raw);
        const std::int64_t result = reciprocal(raw);
        if (x >= -1 && x <= 1) {
            ASSERT_EQ(result, x < 0 ? INT32_MIN : -1);
            continue;
        }
        // Rounded towards zero: one more would pass 2^32.
        const std::int64_t product = (x < 0 ? result : static_cast<std::uint32_t>(result)) * x;
        ASSERT_TRUE(product <= 1LL << 32 && product + std::abs(x) > 1LL << 32) << x;
    }
}

TEST_P(EachEngine, MakesTheLogarithmRoundedDown) {
    const auto logarithm = fixed_point(GetParam(), 1);
    EXPECT_EQ(logarithm(0), INT32_MIN);
    for (const std::uint32_t x : fixed_point_operands()) {
        if (x == 0) continue;
        const long double shortfall = (std::log2(static_cast<long double>(x)) - 16) * 65536 - logarithm(x);
        ASSERT_TRUE(std::has_single_bit(x) ? shortfall == 0 : shortfall > 0 && shortfall < 1.0001) << x;
    }
}

TEST_P(EachEngine, MakesThePowerRoundedDown) {
    const auto power = fixed_point(GetParam(), 2);
    for (const std::uint32_t raw : fixed_point_operands()) {
        const auto x = static_cast<std::int32_t>(raw);
        const long double exact =
            std::min<long double>(std::exp2(std::min(x / 65536.0L, 16.0L) + 16), UINT32_MAX);
        const long double shortfall = exact - static_cast<std::uint32_t>(power(raw));
        ASSERT_TRUE(shortfall >= 0 && shortfall < 1 + exact * 2e-8) << x;
    }
}

}  // namespace
}  // namespace pcclab::cores
