// The half of Instance that examines a handler which trapped, returned a bad rate or made a suspect watch
// hit. For speed, a handler runs with no record of its calls. To say where it went wrong, its stores are
// undone on a copy of the NIC's memory, and it is run again under a tracer.
#include "runtime/fault.hpp"
#include "runtime/frame.hpp"
#include "runtime/instance.hpp"

namespace pcclab::cores {
namespace {

using Kind = FirmwareWarning::Kind;

/// Runs a handler again from a snapshot, to find a backtrace.
class HandlerRerun final : public Environment {
public:
    /// If `wanted` has a pc, finds the first watch hit there. If it has only an address, finds the last store
    /// to it. If it has neither, finds the handler's end.
    HandlerRerun(Snapshot snapshot, Call call, Services services, const Note& wanted)
        : services_(std::move(services)), wanted_(wanted) {
        fill(frame_in(snapshot.ram), snapshot.event, snapshot.context, snapshot.slot);
        call.tracer = &stack_;
        call.watched_bytes += sizeof(pcclab_frame);
        snapshot.firmware->engine().run(call, {snapshot.firmware->image().rom, snapshot.ram}, *this);
        if (found_.empty()) found_ = wanted.pc != 0 ? Backtrace{wanted.pc} : stack_.backtrace();
    }

    const Backtrace& found() const { return found_; }

    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                       Work so_far) override {
        return services_.serve(registers, memory, so_far);
    }

    void on_watch_hits(std::span<const Note> notes) override {
        for (const Note& note : notes) {
            if (note.kind != wanted_.kind || note.address != wanted_.address) continue;
            if (wanted_.pc == 0 ? note.address != 0 : note.pc == wanted_.pc && found_.empty())
                found_ = stack_.backtrace();
        }
    }

private:
    Services services_;
    Note wanted_;
    CallStack stack_;
    Backtrace found_;
};

}  // namespace

Snapshot Instance::snapshot(const Handling& handling) const {
    Snapshot before{firmware_,        slot_,          call_.budget,       ram_,
                    handling.context, handling.event, services_.nic_state};
    for (std::size_t i = services_.notes.size(); i-- > 0;) {
        const Note& note = services_.notes[i];
        if (note.kind == WatchKind::store)
            std::memcpy(&before.ram[note.address - PCCLAB_RAM_BASE], &note.before, sizeof note.before);
    }
    return before;
}

void Instance::review(const Handling& handling) {
    for (const Note& note : services_.notes) review(handling, note);
    if (handling.outcome.trap != Trap::none) {
        fault_ = std::make_unique<const Snapshot>(snapshot(handling));
        throw FirmwareFault(firmware_->image(), handling.outcome, describe_handling(handling.event),
                            HandlerRerun{*fault_, call_, services_, {}}.found());
    }
    if (const RateUnits rate = handling.result.rate; rate == 0 || rate > line_rate_units) {
        const Address results = firmware_->image().frame() + offsetof(pcclab_frame, results);
        raise_warning(handling, rate == 0 ? Kind::zero_rate : Kind::excess_rate,
                      {WatchKind::store, 0, results, 0}, rate);
    }
}

void Instance::review(const Handling& handling, const Note& note) {
    if (note.kind == WatchKind::zero_divisor) {
        raise_warning(handling, Kind::zero_divisor, note, 0);
    } else if (note.kind == WatchKind::load) {
        const std::vector<GetterSite>& getters = firmware_->image().getters;
        const auto site = std::ranges::lower_bound(getters, note.pc, {}, &GetterSite::pc);
        if (site != getters.end() && site->pc == note.pc && (site->types & call_.event_bit) == 0) {
            raise_warning(handling, Kind::wrong_getter, note, 0);
        }
    } else if (is_racy(note)) {
        const auto written = written_until_.find(note.address);
        if (written != written_until_.end() && written->second > services_.nic_state.now) {
            raise_warning(handling, Kind::race, note, note.address);
        }
    }
}

bool Instance::is_racy(const Note& note) const {
    const Image& image = firmware_->image();
    if (note.kind != WatchKind::store || services_.is_counter_update(note)) return false;
    std::array<std::uint8_t, 8> no_ram{};
    return !is_atomic(instruction_at({image.rom, no_ram}, note.pc).opcode);
}

void Instance::hold_writes(Time end) {
    for (const Note& note : services_.notes) {
        if (is_racy(note)) written_until_[note.address] = end;
    }
}

void Instance::raise_warning(const Handling& handling, Kind kind, const Note& note, std::uint64_t value) {
    constexpr std::size_t most_warnings = 32;
    if (raised_warnings_.size() == most_warnings ||
        std::ranges::find(known_, std::pair{kind, note.pc}) != known_.end())
        return;
    known_.emplace_back(kind, note.pc);
    raised_warnings_.push_back({kind, firmware_->shared_image(),
                                HandlerRerun{snapshot(handling), call_, services_, note}.found(), value,
                                handling.event, services_.nic_state.now, services_.nic_state.host});
}

}  // namespace pcclab::cores
