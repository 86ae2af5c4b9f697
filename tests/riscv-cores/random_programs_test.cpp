// Random programs and every encoding, on both engines and against QEMU and objdump.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>
#include <set>

#include "isa/disassemble.hpp"
#include "support/machine.hpp"
#include "support/random.hpp"
#include "support/random_program.hpp"
#include "support/text.hpp"

namespace pcclab::cores {
namespace {

using test::Machine;
using test::RandomProgram;
using Kind = CoreChoice::Kind;

/// An ordinary run of the tests takes this many seeds.
constexpr std::uint64_t seeds = 4;

Call call_for(std::uint32_t passes, Tracer* tracer = nullptr) {
    return {PCCLAB_ROM_BASE, {passes}, UINT32_MAX, tracer};
}

/// Runs one program on QEMU, and on both engines in lockstep. Returns its instructions.
std::uint64_t check_against_qemu(std::uint64_t seed, std::uint32_t passes) {
    const test::Workspace workspace;
    const RandomProgram program{seed, passes};
    Machine machine{Kind::lockstep, test::assemble(workspace, program.text), RandomProgram::ram_size};
    const CallOutcome outcome = machine.run(call_for(passes));
    EXPECT_EQ(outcome.trap, Trap::none) << "seed " << seed;

    const auto qemu = workspace.shell("qemu-riscv64 program");
    if (qemu.status != 0) throw std::runtime_error(qemu.err);
    const std::string ours{machine.ram.begin(), machine.ram.end()};
    for (std::size_t step = 0; step < program.steps.size(); ++step) {
        const std::size_t entry = RandomProgram::log + 8 * step;
        if (ours.compare(entry, 8, qemu.out, entry, 8) == 0) continue;
        ADD_FAILURE() << "seed " << seed << " first differs from QEMU in\n" << program.steps[step];
        break;
    }
    EXPECT_TRUE(ours == qemu.out) << "seed " << seed;
    return outcome.work.instructions;
}

TEST(RandomPrograms, AgreeOnBothEnginesAndQemu) {
    for (std::uint64_t seed = 1; seed <= seeds; ++seed) check_against_qemu(seed, 1);
}

// A long run, which docs/firmware/rtl.md tells how to start.
TEST(RandomPrograms, DISABLED_AgreeForAHundredMillionInstructions) {
    std::uint64_t instructions = 0;
    std::uint64_t programs = 0;
    while (instructions < 100'000'000 && !HasFailure())
        instructions += check_against_qemu(1000 + programs++, 10);
    fmt::print("{} in {}\n", counted(instructions, "instruction"), counted(programs, "program"));
}

TEST(RandomPrograms, AgreeOnBothEnginesWithTheFixedPointInstructions) {
    Machine machine{Kind::lockstep, test::assemble({}, RandomProgram{5, 3, true}.text),
                    RandomProgram::ram_size};
    EXPECT_EQ(machine.run(call_for(3)).trap, Trap::none);
}

std::string unit_of(Opcode opcode) {
    using enum Opcode;
    if (is_load(opcode)) return "load";
    if (is_atomic(opcode)) return "atomic";
    if (is_branch(opcode)) return "branch";
    if (is_store(opcode)) return "store";
    if (within(opcode, mul, mulw)) return "multiply";
    if (within(opcode, Opcode::div, remuw)) return "divide";
    if (opcode == jal || opcode == jalr) return "jump";
    return opcode == ecall ? "ecall" : "alu";
}

/// Records which instructions ran, and which results were used how soon.
struct Coverage final : Tracer {
    void before(Address pc, std::span<std::uint64_t, 32> /*registers*/, Memory /*memory*/,
                CallCost /*so_far*/) override {
        Instruction now = decode(code.fetch(pc).first);
        ran.insert(pc);
        opcodes.insert(now.opcode);
        note_hazard(now, now.rs1, "rs1");
        note_hazard(now, now.rs2, "rs2");
        if (now.opcode == Opcode::ecall) {
            for (std::uint8_t argument = reg::a0; argument <= reg::a7; ++argument)
                note_hazard(now, argument, "rs1");
            now.rd = reg::a0;
        }
        recent.push_front(now);
        recent.resize(3);
    }

    void note_hazard(const Instruction& user, std::uint8_t source, const char* operand) {
        const auto writer = std::ranges::find(recent, source, &Instruction::rd);
        if (source == reg::zero || writer == recent.end()) return;
        hazards.insert(fmt::format("{} to {} {} at {}", unit_of(writer->opcode), unit_of(user.opcode),
                                   operand, writer - recent.begin() + 1));
    }

    CodeView code;
    std::deque<Instruction> recent;
    std::set<Opcode> opcodes;
    std::set<Address> ran;
    std::set<std::string> hazards;
};

TEST(RandomPrograms, CoverEveryInstructionAndHazard) {
    Coverage coverage;
    std::set<std::string> compressed_names;
    for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
        const test::Workspace workspace;
        const test::Rom rom = test::assemble(workspace, RandomProgram{seed, 1}.text);
        coverage.code = {rom, PCCLAB_ROM_BASE};
        coverage.ran.clear();
        Machine{Kind::fast, rom, RandomProgram::ram_size}.run(call_for(1, &coverage));
        for (const auto& [pc, text] : test::objdump(workspace)) {
            if (text.starts_with("c.") && coverage.ran.contains(pc))
                compressed_names.insert(split(text, ' ')[0]);
        }
    }

    for (int number = 0; number <= UINT8_MAX; ++number) {
        const std::string_view name = mnemonic_of(Opcode(number));
        if (name == "illegal" || name == "ebreak" || name.starts_with("fxp.")) continue;
        EXPECT_TRUE(coverage.opcodes.contains(Opcode(number))) << name;
    }
    EXPECT_THAT(compressed_names,
                testing::IsSupersetOf(split(
                    "c.addi4spn c.lw c.ld c.sw c.sd c.addi c.addiw c.li c.addi16sp c.lui c.srli c.srai "
                    "c.andi c.sub c.xor c.or c.and c.subw c.addw c.j c.beqz c.bnez c.slli c.lwsp c.ldsp "
                    "c.jr c.mv c.jalr c.add c.swsp c.sdsp",
                    ' ')));
    const auto expect_hazards = [&](const char* writers, const char* users) {
        for (const std::string& writer : split(writers, ',')) {
            for (const std::string& user : split(users, ',')) {
                for (const int distance : {1, 2, 3}) {
                    const std::string hazard = fmt::format("{} to {} at {}", writer, user, distance);
                    EXPECT_TRUE(coverage.hazards.contains(hazard)) << hazard;
                }
            }
        }
    };
    expect_hazards(
        "alu,load,atomic,multiply,divide",
        "alu rs1,alu rs2,multiply rs1,multiply rs2,divide rs1,divide rs2,branch rs1,branch rs2,load rs1,"
        "store rs1,store rs2,atomic rs1,atomic rs2,jump rs1,ecall rs1");
    expect_hazards("jump,ecall", "alu rs1,alu rs2");
}

TEST(Disassembly, ReadsAsObjdumpDoes) {
    const test::Workspace workspace;
    const test::Rom rom = test::assemble(workspace, ".option norvc\n" + RandomProgram{1, 1}.text);
    std::set<std::string> names;
    for (auto [pc, text] : test::objdump(workspace)) {
        if (text.starts_with("fence") || text.starts_with("unimp") || text.starts_with("csr")) continue;
        for (const std::string ordering : {".aqrl", ".aq", ".rl"}) {
            if (const auto at = text.find(ordering); at != std::string::npos) text.erase(at, ordering.size());
        }
        ASSERT_EQ(disassemble(decode(CodeView{rom, PCCLAB_ROM_BASE}.fetch(pc).first), pc), text);
        names.insert(split(text, ' ')[0]);
    }
    EXPECT_GT(names.size(), 110);
}

/// Runs each encoding in lockstep, behind a load and on corner values. Returns how many were illegal.
std::size_t count_illegal_in_lockstep(const std::vector<std::uint32_t>& words) {
    constexpr std::uint32_t load_a0 = 0x00013503;
    constexpr std::uint32_t compressed_nop = 0x0001;
    constexpr std::uint32_t return_by_ra = 0x00008067;
    constexpr std::size_t case_size = 12;
    test::Rom rom(case_size * words.size());
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::array code{load_a0, words[i] % 4 == 3 ? words[i] : words[i] | compressed_nop << 16,
                              return_by_ra};
        std::memcpy(&rom[case_size * i], code.data(), case_size);
    }

    Machine machine{Kind::lockstep, rom, PCCLAB_STACK_BYTES + 0x200};
    Random random{1, RandomStream::jobs, 0};
    for (std::uint8_t& byte : machine.ram) byte = static_cast<std::uint8_t>(random.next());
    std::size_t illegal = 0;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const Address entry = PCCLAB_ROM_BASE + case_size * i;
        const CallOutcome outcome = machine.run(
            {entry,
             {0, PCCLAB_RAM_BASE + 0x1000, random.next(), -random.next() >> 40, ~0ULL, 1ULL << 63},
             5});
        illegal += outcome.trap == Trap::illegal_instruction && outcome.work.instructions == 1;
    }
    return illegal;
}

TEST(Encodings, EveryCompressedOneIsTheSameOnBothEngines) {
    std::vector<std::uint32_t> words;
    for (std::uint32_t half = 0; half <= UINT16_MAX; ++half) {
        if (half % 4 != 3) words.push_back(half);
    }
    // From the manual: four floating-point rows and a reserved one; then addi4spn, addiw, lui and addi16sp,
    // the two spare register forms, lwsp, ldsp and jr, each with its forbidden zero.
    EXPECT_EQ(count_illegal_in_lockstep(words), 5 * 2048 + 8 + 64 + 32 + 2 * 64 + 64 + 64 + 1);
}

TEST(Encodings, EveryOpcodeAndFunctionIsTheSameOnBothEngines) {
    Random random{2, RandomStream::jobs, 0};
    std::vector<std::uint32_t> words;
    for (std::uint32_t fields = 0; fields < 1 << 15; ++fields) {
        const std::uint32_t major = bits(fields, 4, 0, 2) | 3;
        // Under these opcodes the rs2 field may choose the instruction.
        const bool all_rs2 = std::set<std::uint32_t>{0x0b, 0x13, 0x1b, 0x2f, 0x3b, 0x73}.contains(major);
        for (std::uint32_t i = 0; i < (all_rs2 ? 32 : 1); ++i) {
            const auto argument = [&] { return reg::a0 + random.below(6); };
            words.push_back(major | argument() << 7 | bits(fields, 7, 5, 12) | argument() << 15 |
                            (all_rs2 ? i : argument()) << 20 | bits(fields, 14, 8, 25));
        }
    }
    const std::size_t illegal = count_illegal_in_lockstep(words);
    EXPECT_GT(illegal, words.size() / 2);
    EXPECT_GT(words.size() - illegal, 30'000);
}

}  // namespace
}  // namespace pcclab::cores
