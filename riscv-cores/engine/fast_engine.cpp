// The fast engine's interpreter, which defines what each instruction does.
//
// Code is decoded once (program.hpp), and one switch runs the decoded instructions. Cycles are not added up
// one by one: each instruction holds the cost of all those before it, and only a jump adjusts a running bias.
// Where the code has been translated for this host (translation.hpp), the interpreter runs only the single
// instructions that the translation leaves to it.
#include "engine/fast_engine.hpp"

#include <algorithm>
#include <bit>

#include "isa/arithmetic.hpp"
#include "isa/fixed_point.hpp"
#include "isa/timing.hpp"

namespace pcclab::cores {
namespace {

using i32 = std::int32_t;
using i64 = std::int64_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

template <class T>
bool load(const Memory& memory, Address address, u64& rd) {
    T value;
    if (!memory.load(address, value)) return false;
    rd = static_cast<u64>(value);  // NOLINT(bugprone-signed-char-misuse): lb sign-extends
    return true;
}

[[gnu::noinline]] Trap run_atomic(const Op& op, Hart& hart, Memory memory) {
    auto& x = hart.x;
    const Address address = x[op.rs1];
    const bool wide = op.imm == 8;
    const u64 operand = wide ? x[op.rs2] : word(x[op.rs2]);
    if (address % static_cast<u64>(op.imm) != 0) return Trap::misaligned_atomic;

    u64 old = 0;
    if (!(wide ? load<i64>(memory, address, old) : load<i32>(memory, address, old))) {
        return op.opcode == Opcode::lr ? Trap::bad_load : Trap::bad_store;
    }
    bool writes = op.opcode != Opcode::lr;
    const u64 value = atomic_result(op.opcode, old, operand);
    if (op.opcode == Opcode::lr) hart.reserved = address;
    if (op.opcode == Opcode::sc) {
        writes = hart.reserved == address;
        old = writes ? 0 : 1;
        hart.reserved = Hart::no_reservation;
    }
    if (writes && !(wide ? memory.store(address, value) : memory.store(address, static_cast<u32>(value)))) {
        return Trap::bad_store;
    }
    x[op.rd] = old;
    return Trap::none;
}

/// Takes its own copy of `memory`, so that the interpreter's can stay in registers.
[[gnu::noinline, gnu::cold]] void report(Environment& environment, WatchKind kind, Address pc,
                                         Address address, Memory memory) {
    environment.report_watch_hit(kind, pc, address, memory);
}

}  // namespace

// These are the ISA manual's names for the operands, so that each case can be checked against it by eye.
#define RD x[op->rd]
#define RS1 x[op->rs1]
#define RS2 x[op->rs2]
#define IMM static_cast<u64>(op->imm)
#define SIGNED(value) static_cast<i64>(value)
#define LOW(value) static_cast<u32>(value)
#define BIT(index) (u64{1} << ((index)&63))
#define LOAD(Type)                                       \
    if (!load<Type>(memory, RS1 + IMM, RD)) [[unlikely]] \
    return stop(Trap::bad_load, RS1 + IMM)
#define REPORT_IF(condition, kind, address) \
    if (condition) [[unlikely]]             \
    report(environment, WatchKind::kind, program_.pc_of(op), address, memory)
#define WATCH(address) \
    REPORT_IF((address) - (PCCLAB_RAM_BASE + PCCLAB_STACK_BYTES) < call.watched_bytes, store, address)
#define DIVISOR(value) REPORT_IF((value) == 0, zero_divisor, 0)
#define STORE(Type)                                                    \
    WATCH(RS1 + IMM);                                                  \
    if (!memory.store(RS1 + IMM, static_cast<Type>(RS2))) [[unlikely]] \
    return stop(Trap::bad_store, RS1 + IMM)
#define JUMP(target)                            \
    {                                           \
        if (!jump(target)) [[unlikely]]         \
            return stop(Trap::budget_spent, 0); \
        continue;                               \
    }
#define BRANCH(condition) \
    if (condition) JUMP(op + op->imm)

/// The function is aligned, since its speed varies by half with where its loop falls in a cache line.
template <FastEngine::StepMode step_mode>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): one flat case for each instruction
[[gnu::noinline, gnu::aligned(64)]] std::optional<CallOutcome> FastEngine::interpret(
    Hart& hart, const Call& call, Memory memory, Environment& environment) const {
    auto& x = hart.x;
    const Op* op = hart.op;
    PackedWork bias = hart.bias;
    const auto stop = [&](Trap trap, u64 value) {
        return CallOutcome{trap, unpack_work(bias + op->before), value, program_.pc_of(op)};
    };
    const auto after_jump = [&] { return bias + op[1].before + pack_work(0, timing::redirect); };
    const auto jump = [&, budget = call.budget](const Op* target) {
        const PackedWork done = after_jump();
        if (unpack_work(done).instructions > budget) return false;
        bias = done - target->before;
        op = target;
        return true;
    };

    for (bool has_stepped = false;; has_stepped = true) {
        if (step_mode == StepMode::one_step && has_stepped) {
            hart.op = op;
            hart.bias = bias;
            return std::nullopt;
        }
        if (step_mode == StepMode::traced && op->opcode != Opcode::resume && op->opcode != Opcode::no_code) {
            call.tracer->before(program_.pc_of(op), std::span{x}.first<32>(), memory,
                                unpack_work(bias + op->before));
        }
        // clang-format off
        switch (op->opcode) {
        case Opcode::lui:    RD = IMM; break;
        case Opcode::auipc:  RD = program_.pc_of(op) + IMM; break;
        case Opcode::jal:    RD = program_.pc_of(op) + op->rs2; JUMP(op + op->imm)
        case Opcode::jalr: {
            const Address address = (RS1 + IMM) & ~u64{1};
            if (address == PCCLAB_RETURN_ADDRESS) return CallOutcome{Trap::none, unpack_work(after_jump()), x[reg::a0]};
            const Op* target = program_.find(address);
            if (target == nullptr) return stop(Trap::bad_jump, address);
            RD = program_.pc_of(op) + op->rs2;
            JUMP(target)
        }
        case Opcode::beq:    BRANCH(RS1 == RS2) break;
        case Opcode::bne:    BRANCH(RS1 != RS2) break;
        case Opcode::blt:    BRANCH(SIGNED(RS1) < SIGNED(RS2)) break;
        case Opcode::bge:    BRANCH(SIGNED(RS1) >= SIGNED(RS2)) break;
        case Opcode::bltu:   BRANCH(RS1 < RS2) break;
        case Opcode::bgeu:   BRANCH(RS1 >= RS2) break;

        case Opcode::lb:     LOAD(std::int8_t); break;
        case Opcode::lh:     LOAD(std::int16_t); break;
        case Opcode::lw:     LOAD(i32); break;
        case Opcode::ld:     LOAD(u64); break;
        case Opcode::lbu:    LOAD(std::uint8_t); break;
        case Opcode::lhu:    LOAD(std::uint16_t); break;
        case Opcode::lwu:    REPORT_IF((op->rs2 & call.event_bit) != 0, load, RS1 + IMM); LOAD(u32); break;
        case Opcode::sb:     STORE(std::uint8_t); break;
        case Opcode::sh:     STORE(std::uint16_t); break;
        case Opcode::sw:     STORE(u32); break;
        case Opcode::sd:     STORE(u64); break;

        case Opcode::addi:   RD = RS1 + IMM; break;
        case Opcode::slti:   RD = u64{SIGNED(RS1) < op->imm}; break;
        case Opcode::sltiu:  RD = u64{RS1 < IMM}; break;
        case Opcode::xori:   RD = RS1 ^ IMM; break;
        case Opcode::ori:    RD = RS1 | IMM; break;
        case Opcode::andi:   RD = RS1 & IMM; break;
        case Opcode::slli:   RD = RS1 << op->imm; break;
        case Opcode::srli:   RD = RS1 >> op->imm; break;
        case Opcode::srai:   RD = SIGNED(RS1) >> op->imm; break;
        case Opcode::addiw:  RD = word(RS1 + IMM); break;
        case Opcode::slliw:  RD = word(RS1 << op->imm); break;
        case Opcode::srliw:  RD = word(LOW(RS1) >> op->imm); break;
        case Opcode::sraiw:  RD = SIGNED(word(RS1)) >> op->imm; break;
        case Opcode::add:    RD = RS1 + RS2; break;
        case Opcode::sub:    RD = RS1 - RS2; break;
        case Opcode::sll:    RD = RS1 << (RS2 & 63); break;
        case Opcode::slt:    RD = u64{SIGNED(RS1) < SIGNED(RS2)}; break;
        case Opcode::sltu:   RD = u64{RS1 < RS2}; break;
        case Opcode::xor_:   RD = RS1 ^ RS2; break;
        case Opcode::srl:    RD = RS1 >> (RS2 & 63); break;
        case Opcode::sra:    RD = SIGNED(RS1) >> (RS2 & 63); break;
        case Opcode::or_:    RD = RS1 | RS2; break;
        case Opcode::and_:   RD = RS1 & RS2; break;
        case Opcode::addw:   RD = word(RS1 + RS2); break;
        case Opcode::subw:   RD = word(RS1 - RS2); break;
        case Opcode::sllw:   RD = word(RS1 << (RS2 & 31)); break;
        case Opcode::srlw:   RD = word(LOW(RS1) >> (RS2 & 31)); break;
        case Opcode::sraw:   RD = SIGNED(word(RS1)) >> (RS2 & 31); break;

        case Opcode::mul:    RD = RS1 * RS2; break;
        case Opcode::mulh:   RD = high_product(SIGNED(RS1), SIGNED(RS2)); break;
        case Opcode::mulhsu: RD = high_product(SIGNED(RS1), RS2); break;
        case Opcode::mulhu:  RD = high_product(RS1, RS2); break;
        case Opcode::mulw:   RD = word(RS1 * RS2); break;
        case Opcode::div:    DIVISOR(RS2); RD = quotient<i64>(RS1, RS2); break;
        case Opcode::divu:   DIVISOR(RS2); RD = quotient<u64>(RS1, RS2); break;
        case Opcode::rem:    DIVISOR(RS2); RD = remainder<i64>(RS1, RS2); break;
        case Opcode::remu:   DIVISOR(RS2); RD = remainder<u64>(RS1, RS2); break;
        case Opcode::divw:   DIVISOR(LOW(RS2)); RD = word(quotient<i32>(RS1, RS2)); break;
        case Opcode::divuw:  DIVISOR(LOW(RS2)); RD = word(quotient<u32>(RS1, RS2)); break;
        case Opcode::remw:   DIVISOR(LOW(RS2)); RD = word(remainder<i32>(RS1, RS2)); break;
        case Opcode::remuw:  DIVISOR(LOW(RS2)); RD = word(remainder<u32>(RS1, RS2)); break;

        case Opcode::lr: case Opcode::sc: case Opcode::amoswap: case Opcode::amoadd: case Opcode::amoxor:
        case Opcode::amoand: case Opcode::amoor: case Opcode::amomin: case Opcode::amomax: case Opcode::amominu:
        case Opcode::amomaxu:
            WATCH(RS1);
            if (const Trap trap = run_atomic(*op, hart, memory); trap != Trap::none) return stop(trap, RS1);
            break;

        case Opcode::andn:   RD = RS1 & ~RS2; break;
        case Opcode::orn:    RD = RS1 | ~RS2; break;
        case Opcode::xnor:   RD = ~(RS1 ^ RS2); break;
        case Opcode::clz:    RD = std::countl_zero(RS1); break;
        case Opcode::clzw:   RD = std::countl_zero(LOW(RS1)); break;
        case Opcode::ctz:    RD = std::countr_zero(RS1); break;
        case Opcode::ctzw:   RD = std::countr_zero(LOW(RS1)); break;
        case Opcode::cpop:   RD = std::popcount(RS1); break;
        case Opcode::cpopw:  RD = std::popcount(LOW(RS1)); break;
        case Opcode::max:    RD = std::max(SIGNED(RS1), SIGNED(RS2)); break;
        case Opcode::maxu:   RD = std::max(RS1, RS2); break;
        case Opcode::min:    RD = std::min(SIGNED(RS1), SIGNED(RS2)); break;
        case Opcode::minu:   RD = std::min(RS1, RS2); break;
        case Opcode::sext_b: RD = SIGNED(RS1 << 56) >> 56; break;
        case Opcode::sext_h: RD = SIGNED(RS1 << 48) >> 48; break;
        case Opcode::zext_h: RD = RS1 & 0xffff; break;
        case Opcode::rol:    RD = std::rotl(RS1, static_cast<int>(RS2 & 63)); break;
        case Opcode::rolw:   RD = word(std::rotl(LOW(RS1), static_cast<int>(RS2 & 31))); break;
        case Opcode::ror:    RD = std::rotr(RS1, static_cast<int>(RS2 & 63)); break;
        case Opcode::rorw:   RD = word(std::rotr(LOW(RS1), static_cast<int>(RS2 & 31))); break;
        case Opcode::rori:   RD = std::rotr(RS1, op->imm); break;
        case Opcode::roriw:  RD = word(std::rotr(LOW(RS1), op->imm)); break;
        case Opcode::orc_b:  RD = or_combine_bytes(RS1); break;
        case Opcode::rev8:   RD = __builtin_bswap64(RS1); break;

        case Opcode::bclr:   RD = RS1 & ~BIT(RS2); break;
        case Opcode::bclri:  RD = RS1 & ~BIT(IMM); break;
        case Opcode::bext:   RD = u64{(RS1 & BIT(RS2)) != 0}; break;
        case Opcode::bexti:  RD = u64{(RS1 & BIT(IMM)) != 0}; break;
        case Opcode::binv:   RD = RS1 ^ BIT(RS2); break;
        case Opcode::binvi:  RD = RS1 ^ BIT(IMM); break;
        case Opcode::bset:   RD = RS1 | BIT(RS2); break;
        case Opcode::bseti:  RD = RS1 | BIT(IMM); break;

        case Opcode::fxp_rcp:  RD = word(fxp_reciprocal(static_cast<i32>(RS1))); break;
        case Opcode::fxp_log2: RD = word(fxp_logarithm(LOW(RS1))); break;
        case Opcode::fxp_pow2: RD = word(fxp_power(static_cast<i32>(RS1))); break;

        case Opcode::fence: break;
        case Opcode::ecall: {
            const auto result = environment.serve(std::span{x}.subspan<reg::a0, 8>(), memory, unpack_work(bias + op->before));
            if (!result) return stop(Trap::bad_host_call, x[reg::a7]);
            x[reg::a0] = *result;
            break;
        }
        case Opcode::ebreak:  return stop(Trap::breakpoint, 0);
        case Opcode::illegal: return stop(Trap::illegal_instruction, 0);
        case Opcode::no_code: return stop(Trap::bad_jump, IMM);
        case Opcode::resume:
            bias += op->before - op[op->imm].before;
            op += op->imm;
            continue;
        default: __builtin_unreachable();
        }
        // clang-format on
        ++op;
    }
}

FastEngine::FastEngine(std::span<const std::uint8_t> code, Address base, std::span<const GetterSite> getters,
                       Mode mode)
    : program_(code, base, getters),
      translation_(mode == Mode::fastest ? Translation::of(program_) : nullptr) {}

FastEngine::~FastEngine() = default;

CallOutcome FastEngine::run(const Call& call, Memory memory, Environment& environment) const {
    const Op* const entry = program_.find(call.entry);
    if (entry == nullptr) return {Trap::bad_jump, {}, call.entry, call.entry};
    if (call.tracer != nullptr || !translation_) {
        Hart hart{call, entry};
        return *(call.tracer != nullptr ? interpret<StepMode::traced>(hart, call, memory, environment)
                                        : interpret<StepMode::untraced>(hart, call, memory, environment));
    }
    Translation::Frame frame{call, entry, {call, memory}};
    return go_on(frame, translation_->run(frame), call, memory, environment);
}

std::optional<Translation::PreparedCall> FastEngine::prepare(const Call& call, Memory memory) const {
    const Op* const entry = program_.find(call.entry);
    return entry != nullptr && translation_ ? translation_->prepare(entry, {call, memory}) : std::nullopt;
}

CallOutcome FastEngine::go_on(Translation::Frame& frame, bool has_returned, const Call& call, Memory memory,
                              Environment& environment) const {
    for (;; has_returned = translation_->run(frame)) {
        if (frame.has_hits()) environment.on_watch_hits({frame.watch_hits.data(), frame.next_hit});
        if (has_returned) return {Trap::none, unpack_work(frame.hart.bias), frame.hart.x[reg::a0]};
        if (const auto outcome = interpret<StepMode::one_step>(frame.hart, call, memory, environment))
            return *outcome;
    }
}

}  // namespace pcclab::cores
