#include "rtl/lockstep_engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "isa/disassemble.hpp"
#include "rtl/rtl_engine.hpp"

namespace pcclab::cores {
namespace {

using Ram = std::span<std::uint8_t>;

/// A call to the host as the fast engine made it.
struct Ecall {
    std::array<std::uint64_t, 8> arguments{};
    CallCost so_far;
    std::optional<std::uint64_t> result;
    /// All of RAM after the call, if the host wrote to it, and otherwise empty.
    std::vector<std::uint8_t> ram;
};

/// All that passed between the traced run of a call and the host.
struct HostTranscript {
    std::vector<Ecall> calls;
    std::vector<WatchHit> watch_hits;
};

/// Stands in for the host during a second run of the call, which has no tracer and so runs as translated.
class TranslatedRerun final : public Environment {
public:
    TranslatedRerun(const HostTranscript& first, Address entry) : first_(first), entry_(entry) {}

    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                       CallCost so_far) override {
        expect(calls_ < first_.calls.size(), "the number of host calls");
        const Ecall& call = first_.calls[calls_++];
        expect(std::ranges::equal(registers, call.arguments) && so_far == call.so_far, "a host call");
        std::ranges::copy(call.ram, memory.ram().begin());
        return call.result;
    }

    void on_watch_hits(std::span<const WatchHit> watch_hits) override {
        watch_hits_.insert(watch_hits_.end(), watch_hits.begin(), watch_hits.end());
    }

    void finish(const CallOutcome& traced, const CallOutcome& translated, Ram traced_ram,
                Ram translated_ram) const {
        expect(traced.work == translated.work, "its instructions or cycles");
        expect(traced == translated, "its result or fault");
        expect(calls_ == first_.calls.size(), "the number of host calls");
        expect(watch_hits_ == first_.watch_hits, "its watch hits");
        expect(std::ranges::equal(traced_ram, translated_ram), "what was stored");
    }

private:
    void expect(bool same, std::string_view what) const {
        if (same) return;
        throw EngineMismatch(
            fmt::format("the fast engine runs a call differently when it translates the code: in {}", what),
            entry_);
    }

    const HostTranscript& first_;
    Address entry_;
    std::size_t calls_ = 0;
    std::vector<WatchHit> watch_hits_;
};

/// Compares the two engines over one call. The fast engine leads, and the core catches up before each of its
/// instructions.
class CallComparison final : public Tracer, public Environment {
public:
    CallComparison(RtlCore& core, std::span<const std::uint8_t> rom, Ram fast_ram, Ram core_ram,
                   Tracer* tracer, Environment& host)
        : core_(core),
          core_memory_(rom, core_ram),
          fast_ram_(fast_ram),
          core_ram_(core_ram),
          tracer_(tracer),
          host_(host) {
        std::ranges::copy(fast_ram_, core_ram_.begin());
    }

    void before(Address pc, std::span<std::uint64_t, 32> registers, Memory memory, CallCost so_far) override {
        if (!catch_up())
            fail(fmt::format("the RTL core ended the call, and the fast engine went on to {:#x}", pc));
        if (!std::ranges::equal(registers, core_.registers())) {
            for (std::size_t i = 0; i < registers.size(); ++i) {
                compare(register_name(i), registers[i], core_.registers()[i]);
            }
        }
        compare("the next pc", pc, core_.pc());
        compare(so_far, core_.work());

        recent_[seen_++ % recent_.size()] = pc;
        expect_store(registers);
        if (tracer_ != nullptr) show_to_tracer(core_, *tracer_, memory);
    }

    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                       CallCost so_far) override {
        Ecall& call = recorded_host_.call.emplace(Ecall{.so_far = so_far});
        std::ranges::copy(registers, call.arguments.begin());
        compare_ram();
        call.result = host_.serve(registers, memory, so_far);
        Ecall& kept = transcript_.calls.emplace_back(call);
        if (!std::ranges::equal(fast_ram_, core_ram_)) {
            kept.ram.assign(fast_ram_.begin(), fast_ram_.end());
            std::ranges::copy(fast_ram_, core_ram_.begin());
        }
        return call.result;
    }

    void on_watch_hits(std::span<const WatchHit> watch_hits) override {
        transcript_.watch_hits.insert(transcript_.watch_hits.end(), watch_hits.begin(), watch_hits.end());
        host_.on_watch_hits(watch_hits);
    }

    const HostTranscript& transcript() const { return transcript_; }

    void finish(const CallOutcome& fast) {
        if (catch_up())
            fail(
                fmt::format("the fast engine ended the call, and the RTL core went on to {:#x}", core_.pc()));
        const CallOutcome rtl = core_.outcome();
        compare("the cause of the call's end", static_cast<std::uint64_t>(fast.trap),
                static_cast<std::uint64_t>(rtl.trap));
        compare(fast.trap == Trap::none ? "the result" : "the fault's address", fast.value, rtl.value);
        compare("the fault's pc", fast.pc, rtl.pc);
        compare(fast.work, rtl.work);
        compare_ram();
    }

private:
    /// Gives the core the answer that the fast engine got.
    struct RecordedHost final : Environment {
        explicit RecordedHost(const CallComparison& owner) : comparison(owner) {}

        std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory /*memory*/,
                                           CallCost so_far) override {
            if (!call) comparison.fail("only the RTL core called the host");
            for (std::size_t i = 0; i < registers.size(); ++i) {
                comparison.compare(register_name(reg::a0 + i), call->arguments[i], registers[i]);
            }
            comparison.compare(call->so_far, so_far);
            return std::exchange(call, std::nullopt)->result;
        }

        const CallComparison& comparison;
        std::optional<Ecall> call;
    };

    /// Has the core run the instruction that the fast engine has just run. Returns false if that ends the
    /// call.
    bool catch_up() {
        const bool goes_on = core_.advance(core_memory_, recorded_host_);
        if (recorded_host_.call) fail("only the fast engine called the host");
        if (core_.store()) compare_around(*core_.store());
        if (fast_store_) compare_around(*fast_store_);
        return goes_on;
    }

    Instruction instruction_at(Address pc) const { return decode(core_.code().fetch(pc).first); }

    /// Remembers where the next instruction should store, in case the core stores nothing.
    void expect_store(std::span<const std::uint64_t, 32> registers) {
        const Instruction next = instruction_at(core_.pc());
        fast_store_.reset();
        if (is_atomic(next.opcode)) fast_store_ = registers[next.rs1];
        if (is_store(next.opcode)) fast_store_ = registers[next.rs1] + static_cast<Address>(next.imm);
    }

    void compare_around(Address address) const {
        const Address offset = address - PCCLAB_RAM_BASE;
        if (offset < fast_ram_.size())
            compare_ram(offset, std::min<std::size_t>(8, fast_ram_.size() - offset));
    }

    void compare_ram(std::size_t offset = 0, std::size_t size = std::dynamic_extent) const {
        const Ram fast = fast_ram_.subspan(offset, size);
        if (std::memcmp(fast.data(), &core_ram_[offset], fast.size()) == 0) return;
        for (std::size_t i = offset; i < offset + fast.size(); ++i) {
            compare(fmt::format("the byte at {:#x}", PCCLAB_RAM_BASE + i), fast_ram_[i], core_ram_[i]);
        }
    }

    void compare(CallCost fast, CallCost rtl) const {
        if (fast == rtl) return;
        fail(fmt::format("the fast engine counts {} instructions in {} cycles, and the RTL core {} in {}",
                         fast.instructions, fast.cycles, rtl.instructions, rtl.cycles));
    }

    void compare(std::string_view what, std::uint64_t fast, std::uint64_t rtl) const {
        if (fast != rtl)
            fail(fmt::format("{} is {:#x} on the fast engine and {:#x} on the RTL core", what, fast, rtl));
    }

    [[noreturn]] void fail(const std::string& difference) const {
        std::string text =
            fmt::format("the engines differ after instruction {} of a call: {}", seen_, difference);
        Address pc = 0;
        for (std::size_t i = seen_ - std::min(seen_, recent_.size()); i < seen_; ++i) {
            pc = recent_[i % recent_.size()];
            text += fmt::format("\n  {} {:x}:  {}", i + 1 == seen_ ? "=>" : "  ", pc,
                                disassemble(instruction_at(pc), pc));
        }
        throw EngineMismatch(text, pc);
    }

    RtlCore& core_;
    Memory core_memory_;
    Ram fast_ram_;
    Ram core_ram_;
    Tracer* tracer_;
    Environment& host_;
    RecordedHost recorded_host_{*this};
    HostTranscript transcript_;
    std::optional<Address> fast_store_;
    std::array<Address, 8> recent_{};
    std::size_t seen_ = 0;
};

}  // namespace

CallOutcome LockstepEngine::run(const Call& call, Memory memory, Environment& environment) const {
    rerun_ram_.assign(memory.ram().begin(), memory.ram().end());
    ram_.resize(rerun_ram_.size());
    CallComparison comparison{core_, memory.rom(), memory.ram(), ram_, call.tracer, environment};
    core_.start(call);
    Call traced = call;
    traced.tracer = &comparison;
    const CallOutcome outcome = fast_.run(traced, memory, comparison);
    comparison.finish(outcome);
    // A debugger may have changed registers or memory on the way.
    if (call.tracer != nullptr) return outcome;
    TranslatedRerun rerun{comparison.transcript(), call.entry};
    rerun.finish(outcome, fast_.run(call, {memory.rom(), rerun_ram_}, rerun), memory.ram(), rerun_ram_);
    return outcome;
}

}  // namespace pcclab::cores
