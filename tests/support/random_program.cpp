#include "support/random_program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/machine.hpp"
#include "support/random.hpp"
#include "support/text.hpp"

namespace pcclab::test {
namespace {

// sp and s0 point to 512 bytes of scratch. s1 is the checksum, s2 the log's end, s3 the passes left, s4 the
// return address, s5 a word to pass values through, s6 is 1, and t2 is spare.
constexpr const char* working_registers = "a0 a1 a2 a3 a4 a5 t0 t1 t6 ra";

class StepWriter {
public:
    StepWriter(Random& random, bool fixed_point) : random_(random), fixed_point_(fixed_point) {}

    std::string write() {
        for (std::uint32_t count = 1 + random_.below(4); count > 0; --count)
            random_.chance(0.6) ? compute() : act();
        for (const std::string& name : written_) put("rori s1, s1, 7; add s1, s1, " + name);
        return text_ + "sd s1, 0(s2); addi s2, s2, 8\n";
    }

private:
    void put(const std::string& line) { text_ += line + '\n'; }

    std::string one_of(const char* words) {
        const std::vector<std::string> all = split(words, ' ');
        return all[random_.below(static_cast<std::uint32_t>(all.size()))];
    }

    /// Picks a source register, which is often one that has just been written.
    std::string source() {
        if (!written_.empty() && random_.chance(0.6)) return written_[random_.below(written_.size())];
        return random_.chance(0.08) ? "zero" : one_of(working_registers);
    }

    std::string destination(bool may_be_zero = true) {
        return written_.emplace_back(may_be_zero && random_.chance(0.05) ? "zero"
                                                                         : one_of(working_registers));
    }

    int immediate() {
        return random_.chance(0.5) ? int(random_.below(64)) - 32 : int(random_.below(4096)) - 2048;
    }

    /// Puts a register's value into another by way of any unit, up to three instructions before its use.
    std::string by_any_unit(const std::string& from) {
        std::string to = destination(false);
        switch (random_.below(5)) {
        case 0:
            put(fmt::format("mv {}, {}", to, from));
            break;
        case 1:
            put(fmt::format("mul {}, {}, s6", to, from));
            break;
        case 2:
            put(fmt::format("divu {}, {}, s6", to, from));
            break;
        case 3:
            put(fmt::format("sd {1}, 0(s5); ld {0}, 0(s5)", to, from));
            break;
        default:
            put(fmt::format("sd {1}, 0(s5); amoor.d {0}, zero, (s5)", to, from));
        }
        for (std::uint32_t gap = random_.below(3); gap > 0; --gap) put(one_of("nop fence fence.i"));
        return to;
    }

    std::string operand() { return random_.chance(0.25) ? by_any_unit(source()) : source(); }
    std::string pointer() { return random_.chance(0.4) ? by_any_unit("s0") : one_of("sp s0"); }

    void compute() {
        const std::string rs1 = operand();
        const std::string rs2 = operand();
        // The compressed forms need rd to be rs1.
        const std::string rd = random_.chance(0.4) ? written_.emplace_back(rs1) : destination();
        const auto put_with = [&](const char* names, const auto& last) {
            put(fmt::format("{} {}, {}, {}", one_of(names), rd, rs1, last));
        };
        switch (random_.below(fixed_point_ ? 13 : 12)) {
        case 0:
            put(fmt::format("li {}, {}", rd, random_.next() >> random_.below(64)));
            break;
        case 1:
            put(fmt::format(
                "li {}, {}", rd,
                one_of("0 1 -1 31 32 63 0x1f000 0x7fffffff -0x80000000 0xffffffff 0x8000000000000000")));
            break;
        case 2:
            put_with("addi slti sltiu xori ori andi addiw", immediate());
            break;
        case 3:
            put_with("slli srli srai rori bclri bexti binvi bseti", random_.below(64));
            break;
        case 4:
            put_with("slliw srliw sraiw roriw", random_.below(32));
            break;
        case 5:
            put(fmt::format("{} {}, {}", one_of("clz clzw ctz cpop cpopw sext.b sext.h zext.h orc.b rev8"),
                            rd, rs1));
            break;
        case 6:
            // QEMU 7.2 counts on into the upper word if the lower is 0, which it cannot do after sext.w.
            put(random_.chance(0.5)
                    ? fmt::format("sext.w t2, {}; ctzw {}, t2", rs1, rd)
                    : fmt::format("{} {}, {}", one_of("lui auipc"), rd, random_.below(1 << 20)));
            break;
        case 7:
            put_with("mul mulh mulhsu mulhu mulw", rs2);
            break;
        case 8:
            put_with("div divu rem remu divw divuw remw remuw", rs2);
            break;
        case 9:
            put_with("add sub xor or and addw subw", rs2);
            break;
        case 10:
        case 11:
            put_with(
                "sll slt sltu srl sra sllw srlw sraw andn orn xnor max maxu min minu rol rolw ror rorw bclr "
                "bext binv bset",
                rs2);
            break;
        default:
            put(fmt::format(".insn r CUSTOM_0, {}, 0, {}, {}, x0", random_.below(3), rd, rs1));
        }
    }

    void act() {
        const std::uint32_t offset = random_.chance(0.7) ? 8 * random_.below(32) : random_.below(500);
        switch (random_.below(10)) {
        case 0:
        case 1: {
            const std::string base = pointer();
            const std::string rd = destination();
            put(fmt::format("{} {}, {}({})", one_of("lb lh lw ld lbu lhu lwu"), rd, offset, base));
            break;
        }
        case 2:
        case 3: {
            const auto [value, base] = value_and_pointer();
            put(fmt::format("{} {}, {}({})", one_of("sb sh sw sd"), value, offset, base));
            break;
        }
        case 4:
        case 5:
            atomic();
            break;
        case 6:
        case 7:
            branch();
            break;
        case 8:
            jump();
            break;
        default:
            if (random_.chance(0.5)) {
                put(fmt::format("addi sp, sp, -{0}; addi {1}, sp, {0}; addi sp, sp, {0}",
                                16 * (1 + random_.below(31)), destination()));
            } else {
                operand();
                put("ecall");
                written_.emplace_back("a0");
            }
        }
    }

    /// Either operand may be the fresh result of a unit, but not both, since one could replace the other.
    std::pair<std::string, std::string> value_and_pointer() {
        if (random_.chance(0.5)) return {operand(), one_of("sp s0")};
        return {source(), pointer()};
    }

    void atomic() {
        const std::string width = one_of("w d");
        const auto [value, base] = value_and_pointer();
        const std::string rd = destination();
        if (random_.chance(0.7)) {
            const std::string name = one_of("swap add xor and or min max minu maxu");
            put(fmt::format("amo{}.{}{} {}, {}, ({})", name, width, one_of(" .aq .rl .aqrl"), rd, value,
                            base));
            return;
        }
        // The first sc succeeds unless it goes elsewhere, and the second never does.
        put(fmt::format("lr.{} {}, ({})", width, rd, base));
        for (const std::string& place : {one_of("s0 s0 s5"), std::string{"s0"}}) {
            put(fmt::format("sc.{} {}, {}, ({})", width, destination(), value, place));
        }
    }

    /// What a jump passes over is fetched and decoded, and must come to nothing.
    std::string shadow() {
        return one_of("not\ts1,s1 sd\ts1,8(s0) amoadd.d\ts1,s1,(s0) ld\ts1,0(s0) div\ts1,s1,s1 j\t1f");
    }

    void branch() {
        const std::string rs1 = operand();
        const std::string rs2 = random_.chance(0.3) ? "zero" : operand();
        const std::string name = one_of("beq bne blt bge bltu bgeu");
        // The jump goes forwards or backwards.
        put(random_.chance(0.7) ? fmt::format("{} {}, {}, 1f; {}; 1:", name, rs1, rs2, shadow())
                                : fmt::format("j 2f; 3: addi s1, s1, 5; j 1f; 2: {} {}, {}, 3b; {}; 1:", name,
                                              rs1, rs2, shadow()));
    }

    void jump() {
        if (random_.chance(0.4)) {
            put(random_.chance(0.5) ? "j 1f" : fmt::format("jal {}, 1f", destination()));
        } else {
            const int offset = random_.chance(0.6) ? 0 : immediate();
            // jalr ignores the lowest bit.
            put(fmt::format("lla t2, 1f + {}", int(random_.below(2)) - offset));
            const std::string target = by_any_unit("t2");
            if (offset == 0) {
                put(one_of("jr jalr") + ' ' + target);
                written_.emplace_back("ra");
            } else {
                put(fmt::format("jalr {}, {}({})", destination(), offset, target));
            }
        }
        put(random_.chance(0.5) ? shadow() : one_of("unimp ebreak ld\ta0,0(zero) sd\ta0,0(zero)"));
        put("1:");
    }

    Random& random_;
    bool fixed_point_;
    std::string text_;
    std::vector<std::string> written_;
};

}  // namespace

RandomProgram::RandomProgram(std::uint64_t seed, std::uint32_t passes, bool fixed_point) {
    Random random{seed, RandomStream::jobs, 0};
    text = fmt::format(
        "exercise: mv s3, a0; mv s4, ra; mv s0, sp; addi s5, sp, -8; li s1, 0; li s6, 1; li a7, {}\n",
        Host::unknown_call);
    for (const std::string& name : split(working_registers, ' '))
        text += fmt::format("li {}, {}\n", name, random.next());
    text += fmt::format("again: addi s2, s0, {}\n", log - PCCLAB_STACK_BYTES);
    for (std::size_t i = 0; i < step_count; ++i)
        text += steps.emplace_back(StepWriter{random, fixed_point}.write());
    text += fmt::format(R"(
        addi s3, s3, -1; beqz s3, 1f; j again
    1:  mv a0, s1; jr s4

    .globl _start
    _start: li sp, {0} + {1}; li a0, {2}; jal exercise
        li a0, 1; li a1, {0}; li a2, {3}; li a7, 64; ecall
        li a0, 0; li a7, 93; ecall
    .bss
    .zero {3})",
                        PCCLAB_RAM_BASE, PCCLAB_STACK_BYTES, passes, ram_size);
}

}  // namespace pcclab::test
