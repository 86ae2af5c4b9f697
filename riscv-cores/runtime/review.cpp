// The part of Instance that examines a handler which trapped, overran its context, returned a bad rate, or
// made a bad call or a suspect watch hit. For speed, a handler runs with no record of its calls. To say where
// it went wrong, its stores are undone on a copy of the NIC's memory, and it is run again under a tracer.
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
    HandlerRerun(NicSnapshot snapshot, Call call, RuntimeServices services, const WatchHit& wanted)
        : services_(std::move(services)), wanted_(wanted) {
        services_.bad_calls.clear();
        services_.stack = &stack_;
        if (services_.readings) {
            services_.readings = std::make_shared<CounterReadings>(*services_.readings);
            services_.readings->rewind();
        }
        fill(frame_in(snapshot.ram, snapshot.firmware->image().frame()), snapshot.event, snapshot.context,
             snapshot.slot);
        call.tracer = &stack_;
        call.watched_bytes += sizeof(pcclab_frame);
        snapshot.firmware->engine().run(call, {snapshot.firmware->image().rom, snapshot.ram}, *this);
        if (found_.empty()) found_ = wanted.pc != 0 ? Backtrace{wanted.pc} : stack_.backtrace();
    }

    const Backtrace& found() const { return found_; }
    const std::vector<BadCall>& bad_calls() const { return services_.bad_calls; }

    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                       CallCost so_far) override {
        return services_.serve(registers, memory, so_far);
    }

    void on_watch_hits(std::span<const WatchHit> watch_hits) override {
        for (const WatchHit& hit : watch_hits) {
            if (hit.kind != wanted_.kind || hit.address != wanted_.address) continue;
            if (wanted_.pc == 0 ? hit.address != 0 : hit.pc == wanted_.pc && found_.empty())
                found_ = stack_.backtrace();
        }
    }

private:
    RuntimeServices services_;
    WatchHit wanted_;
    CallStack stack_;
    Backtrace found_;
};

/// Serves a handler whose every effect is then undone.
class TrialRun final : public Environment {
public:
    TrialRun(const Image& image, const RuntimeServices& real) : services_(image), frame_(image.frame()) {
        services_.nic_state = real.nic_state;
        services_.histograms = real.histograms;
    }

    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                       CallCost so_far) override {
        return services_.serve(registers, memory, so_far);
    }

    void on_watch_hits(std::span<const WatchHit> watch_hits) override {
        for (const WatchHit& hit : watch_hits) {
            if (hit.address >= PCCLAB_RAM_BASE && hit.address < frame_) hits_.push_back(hit);
        }
    }

    const std::vector<WatchHit>& hits() const { return hits_; }

private:
    RuntimeServices services_;
    Address frame_;
    std::vector<WatchHit> hits_;
};

void undo_stores(std::span<const WatchHit> hits, ByteString& ram) {
    for (std::size_t i = hits.size(); i-- > 0;) {
        const WatchHit& hit = hits[i];
        if (hit.kind == WatchKind::store)
            std::memcpy(&ram[hit.address - PCCLAB_RAM_BASE], &hit.before, sizeof hit.before);
    }
}

}  // namespace

std::vector<std::uint32_t> join_context(const Context& context, std::span<const std::uint32_t> past_end) {
    std::vector<std::uint32_t> words{context.begin(), context.end()};
    words.insert(words.end(), past_end.begin(), past_end.end());
    while (words.size() > context.size() && words.back() == 0) words.pop_back();
    return words;
}

std::span<std::uint32_t> Instance::select_flow(std::uint32_t flow) {
    const std::span<std::uint8_t> bytes = memory().ram().subspan(firmware_->image().ram.size());
    const std::span words{reinterpret_cast<std::uint32_t*>(bytes.data()),
                          bytes.size() / sizeof(std::uint32_t)};
    past_contexts_.select(flow, words);
    return words;
}

/// The engines watch no loads, so the handler is tried in a RAM that ends with the context, where an overrun
/// traps.
void Instance::look_for_overrun(const Event& event, const Context& context) {
    const Image& image = firmware_->image();
    const std::size_t declared_ram = image.ram.size() + image.context_bytes() - sizeof context;
    TrialRun trial{image, services_};
    fill(frame_in(ram_, frame_), event, context, slot_);
    const CallOutcome outcome =
        firmware_->engine().run(call_, {image.rom, std::span{ram_}.first(declared_ram)}, trial);
    undo_stores(trial.hits(), ram_);
    const Address byte = outcome.value - image.context();
    has_overrun_ =
        (outcome.trap == Trap::bad_load || outcome.trap == Trap::bad_store) && byte < overrun_context_bytes;
    if (!has_overrun_) return;
    NicSnapshot before = snapshot({event, context, outcome, {}});
    before.ram.resize(declared_ram);
    warnings_.push_back({Kind::context_overrun, firmware_->shared_image(),
                         HandlerRerun{std::move(before), call_, services_, {}}.found(),
                         std::max<Address>(byte, sizeof context), event, services_.nic_state.now,
                         services_.nic_state.host});
}

/// `handler` is null after a host's call, whose backtraces are known.
void Instance::report_bad_calls(const FinishedHandler* handler) {
    for (; bad_calls_reported_ < services_.bad_calls.size(); ++bad_calls_reported_) {
        const BadCall& call = services_.bad_calls[bad_calls_reported_];
        FirmwareWarning warning = warning_of(call, firmware_->shared_image());
        warning.time = services_.nic_state.now;
        warning.host = services_.nic_state.host;
        if (handler != nullptr) {
            const HandlerRerun rerun{snapshot(*handler), call_, services_, {}};
            const auto again = std::ranges::find(rerun.bad_calls(), call.key, &BadCall::key);
            warning.calls = again != rerun.bad_calls().end() ? again->calls : rerun.found();
            warning.event = handler->event;
        }
        warnings_.push_back(std::move(warning));
    }
}

NicSnapshot Instance::snapshot(const FinishedHandler& handler) const {
    NicSnapshot before{firmware_,       slot_,         call_.budget,       ram_,
                       handler.context, handler.event, services_.nic_state};
    undo_stores(services_.watch_hits, before.ram);
    if (const std::span found = std::as_bytes(found_past_context()); !found.empty()) {
        std::memcpy(&before.ram[firmware_->image().ram.size()], found.data(), found.size());
    }
    return before;
}

void Instance::review(const FinishedHandler& handler) {
    for (const WatchHit& hit : services_.watch_hits) review(handler, hit);
    report_bad_calls(&handler);
    if (handler.outcome.trap != Trap::none) {
        fault_ = std::make_unique<const NicSnapshot>(snapshot(handler));
        throw FirmwareFault(firmware_->image(), handler.outcome, describe_handling(handler.event),
                            HandlerRerun{*fault_, call_, services_, {}}.found());
    }
    if (const RateUnits rate = handler.result.rate; rate == 0 || rate > line_rate_units) {
        const Address results = firmware_->image().frame() + offsetof(pcclab_frame, results);
        raise_warning(handler, rate == 0 ? Kind::zero_rate : Kind::excess_rate,
                      {WatchKind::store, 0, results, 0}, rate);
    }
}

void Instance::review(const FinishedHandler& handler, const WatchHit& hit) {
    if (hit.kind == WatchKind::zero_divisor) {
        raise_warning(handler, Kind::zero_divisor, hit, 0);
    } else if (hit.kind == WatchKind::load) {
        const std::vector<GetterSite>& getters = firmware_->image().getters;
        const auto site = std::ranges::lower_bound(getters, hit.pc, {}, &GetterSite::pc);
        if (site != getters.end() && site->pc == hit.pc && (site->types & call_.event_bit) == 0) {
            raise_warning(handler, Kind::wrong_getter, hit, 0);
        }
    } else if (is_racy(hit)) {
        const auto written = written_until_.find(hit.address);
        if (written != written_until_.end() && written->second > services_.nic_state.now) {
            raise_warning(handler, Kind::race, hit, hit.address);
        }
    }
}

bool Instance::is_racy(const WatchHit& hit) const {
    const Image& image = firmware_->image();
    if (hit.kind != WatchKind::store || services_.is_counter_update(hit)) return false;
    std::array<std::uint8_t, 8> no_ram{};
    return !is_atomic(instruction_at({image.rom, no_ram}, hit.pc).opcode);
}

void Instance::hold_writes(Time end) {
    for (const WatchHit& hit : services_.watch_hits) {
        if (is_racy(hit)) written_until_[hit.address] = end;
    }
}

void Instance::raise_warning(const FinishedHandler& handler, Kind kind, const WatchHit& hit,
                             std::uint64_t value) {
    constexpr std::size_t most_warnings = 32;
    if (warnings_.size() >= most_warnings ||
        std::ranges::find(known_, std::pair{kind, hit.pc}) != known_.end())
        return;
    known_.emplace_back(kind, hit.pc);
    warnings_.push_back({kind, firmware_->shared_image(),
                         HandlerRerun{snapshot(handler), call_, services_, hit}.found(), value, handler.event,
                         services_.nic_state.now, services_.nic_state.host});
}

}  // namespace pcclab::cores
