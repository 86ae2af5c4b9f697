#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "engine/fast_engine.hpp"
#include "isa/fixed_point.hpp"
#include "loader/instance.hpp"
#include "support/simulation.hpp"
#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab::cores {
namespace {

constexpr std::uint32_t steps = 6000;

/// A function that puts corner values through random instructions, and returns a checksum of every result.
/// Its argument says after how many steps to stop.
/// The assembler compresses what it can, so the compressed forms are covered too.
std::string random_program(std::uint64_t seed) {
    Random random{seed, Stream::jobs, 0};
    const auto one_of = [&](const char* words) {
        const std::vector<std::string> all = split(words, ' ');
        return all[random.below(static_cast<std::uint32_t>(all.size()))];
    };
    const auto any = [&] { return one_of("a2 a3 a4 a5 t0 t1 zero"); };
    std::string text =
        ".text\n.globl exercise\nexercise:\naddi sp, sp, -256\nmv a1, sp\nmv t4, a0\nli a0, 0\n";
    for (int offset = 0; offset < 256; offset += 8) text += fmt::format("sd zero, {}(sp)\n", offset);
    for (const char* name : {"a2", "a3", "a4", "a5", "t0", "t1"}) {
        text += fmt::format("li {}, {}\n", name, random.next());
    }

    for (int i = 0; i < steps; ++i) {
        const std::string rd = any();
        const std::string rs1 = random.chance(0.4) ? rd : any();
        const std::string width = one_of("w d");
        const std::uint32_t offset = random.chance(0.7) ? 8 * random.below(30) : random.below(240);
        switch (random.below(12)) {
        case 0:
            text += fmt::format(
                "li {}, {}\n", rd,
                random.chance(0.5)
                    ? std::to_string(random.next())
                    : one_of("0 1 -1 31 32 63 0x1f000 0x7fffffff -0x80000000 0xffffffff 0x8000000000000000"));
            break;
        case 1:
            text +=
                fmt::format("{} {}, {}, {}\n", one_of("addi slti sltiu xori ori andi addiw"), rd, rs1,
                            random.chance(0.5) ? int(random.below(64)) - 32 : int(random.below(4096)) - 2048);
            break;
        case 2:
            text += fmt::format("{} {}, {}, {}\n", one_of("slli srli srai rori bclri bexti binvi bseti"), rd,
                                rs1, random.below(64));
            break;
        case 3:
            text +=
                fmt::format("{} {}, {}, {}\n", one_of("slliw srliw sraiw roriw"), rd, rs1, random.below(32));
            break;
        case 4:
            text += fmt::format(
                "{} {}, {}\n", one_of("clz clzw ctz cpop cpopw sext.b sext.h zext.h orc.b rev8 mv"), rd, rs1);
            break;
        case 5:
            text += fmt::format("{} {}, {}({})\n", one_of("lb lh lw ld lbu lhu lwu sb sh sw sd"), rd, offset,
                                one_of("sp a1"));
            break;
        case 6:
            text += fmt::format("{} {}, {}, 1f\nnot a0, a0\nj 2f\n1: addi a0, a0, 7\n2:\n",
                                one_of("beq bne blt bge bltu bgeu"), rs1, any());
            break;
        case 7:
            text += fmt::format("amo{}.{} {}, {}, (a1)\n", one_of("swap add xor and or min max minu maxu"),
                                width, rd, rs1);
            break;
        case 8:
            text += fmt::format(
                "lr.{0} {1}, (a1)\nsc.{0} t2, {2}, (a1)\nsc.{0} t3, {2}, (a1)\nadd a0, a0, t2\nsnez t3, "
                "t3\nadd a0, a0, t3\n",
                width, rd, rs1);
            break;
        case 9:
            text += fmt::format("{} {}, {}, {}\n",
                                one_of("mul mulh mulhsu mulhu mulw div divu rem remu divw divuw remw remuw"),
                                rd, rs1, any());
            break;
        default:
            text +=
                fmt::format("{} {}, {}, {}\n",
                            one_of("add sub sll slt sltu xor srl sra or and addw subw sllw srlw sraw andn "
                                   "orn xnor max maxu min minu rol rolw ror rorw bclr bext binv bset"),
                            rd, rs1, any());
        }
        text += fmt::format("rori a0, a0, 7\nadd a0, a0, {}\naddi t4, t4, -1\nbnez t4, 3f\nj out\n3: # {}\n",
                            rd, i + 1);
    }
    return text + "out: addi sp, sp, 256\nret\n";
}

class AgainstQemu : public testing::TestWithParam<int> {};

TEST_P(AgainstQemu, RandomProgramsGiveTheSameChecksum) {
    const test::Workspace workspace;
    const fs::path program = workspace.write("exercise.s", random_program(GetParam()));
    workspace.write("start.s",
                    ".globl _start\n_start: li a0, STEPS\ncall exercise\nsd a0, 0(sp)\nli a0, 1\nmv a1, "
                    "sp\nli a2, 8\nli a7, 64\necall\nli a0, 0\nli a7, 93\necall\n");
    const std::string declarations =
        fmt::format("__asm__(\".include \\\"{}\\\"\");\nuint64_t exercise(uint64_t);", program.string());
    Instance instance{test::start_source(test::firmware_source(
                          "*(uint64_t*)context = exercise(context->data[0]);", declarations)),
                      0, 1'000'000};

    const auto agree_after = [&](std::uint32_t count) {
        const auto qemu = workspace.shell(
            "riscv64-unknown-elf-gcc -march=rv64imac_zbb_zbs -mabi=lp64 -nostdlib -Wa,--defsym,STEPS=$1 "
            "start.s exercise.s -o linux && qemu-riscv64 linux",
            {std::to_string(count)});
        EXPECT_EQ(qemu.status, 0) << qemu.err;
        Context context{count};
        instance.handle({}, context);
        return std::string(reinterpret_cast<const char*>(context.data()), 8) == qemu.out;
    };
    if (agree_after(steps)) return;
    std::uint32_t agreed = 0;
    for (std::uint32_t stride = std::bit_floor(steps); stride != 0; stride /= 2) {
        if (agreed + stride < steps && agree_after(agreed + stride)) agreed += stride;
    }
    FAIL() << "the first step that differs:\n"
           << workspace.shell("sed -n \"/# $1\\$/,/^rori a0/p\" exercise.s", {std::to_string(agreed)}).out;
}

INSTANTIATE_TEST_SUITE_P(Seeds, AgainstQemu, testing::Values(1, 2, 3));

struct NoHost final : Environment {
    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> /*registers*/, Memory /*memory*/,
                                       Work /*so_far*/) override {
        return std::nullopt;
    }
};

/// Runs assembly, and then a return, on 16 KiB of RAM.
Outcome run_assembly(const std::string& text) {
    const test::Workspace workspace;
    workspace.write("a.s", text + "\nret\n.zero 8\n");
    const auto tools = workspace.shell(
        "riscv64-unknown-elf-gcc -march=rv64imac_zbb_zbs -mabi=lp64 -nostdlib -Ttext=0x10000 -e 0x10000 a.s "
        "-o a && riscv64-unknown-elf-objcopy -O binary a a.bin");
    EXPECT_EQ(tools.status, 0) << tools.err;
    const std::string bytes = workspace.read("a.bin");
    const std::vector<std::uint8_t> rom{bytes.begin(), bytes.end()};
    std::vector<std::uint8_t> ram(0x4000);
    NoHost host;
    return FastEngine{rom, PCCLAB_ROM_BASE}.run({PCCLAB_ROM_BASE, {}, 1000}, {rom, ram}, host);
}

TEST(Timing, FollowsThePublishedTable) {
    // Four to fill the pipeline, and three for the return.
    constexpr std::uint32_t empty = 7;
    EXPECT_EQ(run_assembly("").work.cycles, empty);
    EXPECT_EQ(run_assembly("ld a0, 0(sp); addi a1, a2, 1").work.cycles, empty + 2);
    EXPECT_EQ(run_assembly("ld a0, 0(sp); addi a1, a0, 1").work.cycles, empty + 3);
    EXPECT_EQ(run_assembly("mul a0, a0, a0; div a0, a0, a1; remw a0, a0, a1").work.cycles,
              empty + 3 + 66 + 34);

    const Outcome loop = run_assembly("li a0, 10; 1: addi a0, a0, -1; bnez a0, 1b");
    EXPECT_EQ(loop.work.instructions, 1 + 20 + 1);
    EXPECT_EQ(loop.work.cycles, empty + 1 + 20 + 9 * 2);
}

TEST(Engine, TrapsOnEverythingOutsideItsRules) {
    EXPECT_EQ(run_assembly("1: j 1b").trap, Trap::budget_spent);
    EXPECT_EQ(run_assembly(".word 0xffffffff").trap, Trap::illegal_instruction);
    EXPECT_EQ(run_assembly("ebreak").trap, Trap::breakpoint);
    EXPECT_EQ(run_assembly("ecall").trap, Trap::bad_host_call);
    EXPECT_EQ(run_assembly("jr sp").trap, Trap::bad_jump);
    EXPECT_EQ(run_assembly("j .+0x1000").trap, Trap::bad_jump);
    EXPECT_EQ(run_assembly("auipc a0, 0; sw zero, 0(a0)").trap, Trap::bad_store);
    EXPECT_EQ(run_assembly("addi a0, sp, 2; amoadd.w a1, a1, (a0)").trap, Trap::misaligned_atomic);
    EXPECT_EQ(run_assembly("li a0, 0x10003ff8; ld a1, 0(a0)").trap, Trap::none);
    EXPECT_EQ(run_assembly("li a0, 0x10003ff9; ld a1, 0(a0)").trap, Trap::bad_load);
    EXPECT_EQ(run_assembly("ld a1, -1(zero)").trap, Trap::bad_load);
}

TEST(Engine, CountsAWordsTrailingZerosInThatWordAlone) {
    // QEMU 7.2 gives 40 for the first, against the manual, so the random programs leave ctzw out.
    EXPECT_EQ(run_assembly("li a0, 1 << 40; ctzw a0, a0").value, 32);
    EXPECT_EQ(run_assembly("li a0, -1 << 31; ctzw a0, a0").value, 31);
    EXPECT_EQ(run_assembly("li a0, 12; ctzw a0, a0").value, 2);
}

TEST(Engine, CanJumpIntoTheMiddleOfAnInstruction) {
    // The upper half of this lui is the compressed "li a0, 5".
    EXPECT_EQ(run_assembly(".option norvc; j 1f+2; 1: .word 0x451505b7").value, 5);
}

TEST(FixedPoint, AgreesWithTheMathsLibraryToTheLastBitOrTwo) {
    Random random{1, Stream::jobs, 0};
    for (int i = 0; i < 20000; ++i) {
        const auto x = static_cast<std::int32_t>(2 + (random.next() >> (34 + random.below(30))));
        ASSERT_EQ(fxp_reciprocal(x), static_cast<std::uint32_t>(0x1p32 / x));
        ASSERT_NEAR(fxp_logarithm(x), std::log2(x / 65536.0) * 65536, 1.001);
        const std::int32_t exponent = x % (31 << 16) - (15 << 16);
        const double power = std::exp2(exponent / 65536.0) * 65536;
        ASSERT_NEAR(fxp_power(exponent), power, 1 + power * 1e-7);
    }
    EXPECT_EQ(fxp_reciprocal(0), UINT32_MAX);
    EXPECT_EQ(fxp_reciprocal(1), UINT32_MAX);
    EXPECT_EQ(static_cast<std::int32_t>(fxp_reciprocal(-2 * 65536)), -32768);
    EXPECT_EQ(fxp_power(16 << 16), UINT32_MAX);
    EXPECT_EQ(fxp_power(INT32_MIN), 0);
}

}  // namespace
}  // namespace pcclab::cores
