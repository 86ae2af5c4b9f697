// The firmware as it runs on one NIC, with that NIC's RAM.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/banked_words.hpp"
#include "runtime/firmware_warning.hpp"
#include "runtime/monitor.hpp"
#include "state/packing_table.hpp"

namespace pcclab::cores {

using EngineMaker = std::function<std::shared_ptr<const Engine>(const Firmware&)>;

/// Holds the state of one NIC just before a handler ran, which is all that it takes to run that handler
/// again.
struct NicSnapshot {
    std::shared_ptr<const Firmware> firmware;
    std::uint32_t slot;
    std::uint32_t budget;
    /// With a context of more than 48 bytes, this goes on past the image's RAM.
    ByteString ram;
    Context context;
    Event event;
    NicState nic_state;
};

/// Returns the words of a context and then those past its end, without any zeros that end the latter.
std::vector<std::uint32_t> join_context(const Context& context, std::span<const std::uint32_t> past_end);

/// An instance copies the firmware's RAM only when its first event comes.
class Instance {
public:
    struct Handled {
        CcResult result;
        CallCost work;
    };

    /// Events carry `slot`; a handler may run `budget` instructions.
    Instance(std::shared_ptr<const Firmware> firmware, std::uint32_t slot, std::uint32_t budget,
             ContextOverrun overrun = ContextOverrun::fault);

    /// Runs the handler to its end. Throws FirmwareFault.
    Handled handle(const Event& event, Context& context);
    /// Notes that the last handler keeps its core until `end`. Another that writes the same globals before
    /// then races with it.
    void last_handler_ends(Time end) {
        if (services_.needs_review) [[unlikely]] {
            hold_writes(end);
        }
    }

    /// Makes a host's call. Returns nothing if the firmware refuses it, and otherwise the mailbox's response.
    /// Throws FirmwareFault.
    std::optional<ByteString> take(const HostCall& call);

    /// Has these threads call the firmware's service handler, if it has one. Only events and the host's calls
    /// can see what it does, so the calls that are due are made just before each of those.
    void start_service_threads(ServiceThreads threads) { service_threads_ = threads; }

    /// Takes a span in which nothing has run off the clock that firmware reads, or gives one back.
    void set_clock_back(Time span) {
        services_.nic_state.clock_offset -= span;
        next_service_ += span;
    }

    /// Counts the bytes of a TX event that no handler will see.
    void count_dropped(std::uint32_t flow, const Event& event);
    /// Returns what the flow has sent, modulo 2^32. It is kept only for firmware that reads it.
    std::uint32_t& sent_by(std::uint32_t flow);

    /// Puts into RAM the words that lie past the end of the flow's context, and returns them. There are none
    /// unless the firmware has declared them, or may overrun its context.
    std::span<std::uint32_t> select_flow(std::uint32_t flow);
    /// Returns those words as the last handler found them.
    std::span<const std::uint32_t> found_past_context() const { return past_contexts_.as_selected(); }

    /// Starts afresh, perhaps as other firmware. The log and the counts stay.
    void restart(std::shared_ptr<const Firmware> firmware);

    /// Handlers run on what `maker` gives, in place of the fast engine. It is asked again at each restart.
    void use_engine(EngineMaker maker);
    /// `monitor` must last as long as events come.
    void attach(FirmwareMonitor& monitor);

    /// Returns the NIC on which the firmware's checked build repeats each handler and call, or null.
    Instance* checked_build() { return checked_.nic.get(); }
    /// `monitor` sees the handlers of the checked build, of this firmware and of any that follows it.
    void attach_to_checked_build(FirmwareMonitor& monitor);
    /// From now on the NIC takes the checked build's answers, because a debugger has changed that build's
    /// state. Handlers still cost the optimised build's cycles.
    void answer_from_checked_build() { checked_.answers = true; }

    /// Calls `visit(algorithm, counters)` for each port, and for each port of the firmware that ran before a
    /// restart.
    template <class Visit>
    void visit_counters(Visit visit) const {
        const auto visit_slot = [&](const Firmware& firmware, const pcclab_slot& slot) {
            if (const Algorithm* algorithm = firmware.catalog().in_slot(slot_)) {
                visit(*algorithm, std::span{slot.counters, algorithm->counters.size()});
            }
        };
        for (const auto& [firmware, slot] : retired_) visit_slot(*firmware, slot);
        for (std::uint32_t port = 0; port < live_ports(); ++port) {
            if (counter_sets_.empty()) {
                visit_slot(*firmware_, live_slot(port));
            } else {
                visit_slot(*firmware_, combined_slot(port));
            }
        }
    }

    /// Returns the ROM and the RAM, in which the frame of the last handler still stands.
    Memory memory();
    /// Returns the state before the handler that a monitor is being told of.
    NicSnapshot snapshot(const FinishedHandler& handler) const;

    const Firmware& firmware() const { return *firmware_; }
    std::uint32_t slot() const { return slot_; }
    std::uint32_t budget() const { return call_.budget; }
    const Log& log() const { return services_.log; }
    /// The histograms count from the last restart.
    const std::vector<Histogram>& histograms() const { return services_.histograms; }
    bool has_read_traffic() const { return services_.has_read_traffic; }
    /// Only the first warning of each kind at each instruction is kept.
    const std::vector<FirmwareWarning>& warnings() const { return warnings_; }
    /// Returns the state before the handler that faulted, or null if none has.
    const NicSnapshot* fault() const { return fault_.get(); }
    NicState& nic_state() { return services_.nic_state; }
    const NicState& nic_state() const { return services_.nic_state; }

    /// Packs the checked build's contexts of idle flows.
    void tidy() { checked_.flows.tidy(); }
    /// Each firmware and its image must have a name. A NIC that has faulted cannot be listed.
    void list_state(State& state);

private:
    /// One flow's context, as each build last left it.
    struct CheckedFlow {
        Context optimised{};
        Context checked{};
    };

    struct CheckedBuild {
        /// This is null if the firmware has no checked build, or once that has faulted.
        std::unique_ptr<Instance> nic;
        std::vector<FirmwareMonitor*> monitors;
        PackingTable<CheckedFlow> flows;
        bool has_differed = false;
        bool answers = false;
    };

    std::uint32_t live_ports() const { return ram_.empty() ? 0 : firmware_->ports(); }
    std::size_t slot_offset(std::uint32_t port) const;
    std::span<std::uint32_t> live_counters(std::uint32_t port);
    const pcclab_slot& live_slot(std::uint32_t port) const;
    pcclab_slot combined_slot(std::uint32_t port) const;
    bool needs_slow_path() const;
    void select_counter_set();
    void wrap_counters();
    void run_service_threads();
    std::optional<ByteString> make_call(const HostCall& call);
    void look_for_overrun(const Event& event, const Context& context);
    void report_bad_calls(const FinishedHandler* handler);
    void restart_checked_build();
    void stop_checked_build();
    CheckedFlow& checked_flow(const Context& found);
    void run_checked_handler(const FinishedHandler& handler);
    void run_checked_call(const HostCall& call);
    void take_checked_warnings();
    void report_difference(const FinishedHandler& optimised, const FinishedHandler& checked);
    void begin_handler(const Event& event) {
        services_.clear_watch_hits();
        // The events of UET share their getters, and so one bit.
        call_.event_bit =
            static_cast<std::uint8_t>(1U << static_cast<int>(std::min(event.type, EventType::sack)));
        if (has_needs_) [[unlikely]] {
            select_flow(services_.nic_state.flow);
        }
    }
    CcResult last_result();
    Handled handle_slowly(const Event& event, Context& context);
    CallOutcome execute(const Event& event, const Context& context);
    CallOutcome run_slow_path(const Event& event, const Context& context);
    Handled conclude(const Event& event, Context& context, const CallOutcome& outcome);
    Handled conclude_translated(const Event& event, Context& context, Translation::Frame& frame,
                                bool has_returned);
    Handled take_result(const pcclab_frame& frame, Context& context, CcResult result, CallCost work);
    void review(const FinishedHandler& handler);
    void review(const FinishedHandler& handler, const WatchHit& hit);
    void raise_warning(const FinishedHandler& handler, FirmwareWarning::Kind kind, const WatchHit& hit,
                       std::uint64_t value);
    void hold_writes(Time end);
    bool is_racy(const WatchHit& hit) const;

    std::shared_ptr<const Firmware> firmware_;
    std::shared_ptr<const Engine> engine_;
    ByteString ram_;
    /// Handlers take the fast path once the RAM is copied, unless needs_slow_path(). It goes straight into
    /// the translated code, if there is any.
    bool takes_fast_path_ = false;
    /// The firmware uses pcclab_transport.h.
    bool has_needs_ = false;
    std::optional<Translation::PreparedCall> prepared_;
    std::uint32_t slot_;
    Address frame_ = 0;
    Call call_;
    RuntimeServices services_;
    EngineMaker engine_maker_;
    std::vector<FirmwareMonitor*> monitors_;
    std::unordered_map<Address, Time> written_until_;
    std::vector<FirmwareWarning> warnings_;
    std::vector<std::pair<FirmwareWarning::Kind, std::uint32_t>> known_;
    std::unique_ptr<const NicSnapshot> fault_;
    std::vector<std::pair<std::shared_ptr<const Firmware>, pcclab_slot>> retired_;
    std::size_t bad_calls_reported_ = 0;
    ContextOverrun overrun_;
    bool has_overrun_ = false;
    BankedWords past_contexts_;
    /// There is an entry for each port, if the firmware has asked for sets of counters.
    std::vector<BankedWords> counter_sets_;
    std::vector<std::uint32_t> sent_by_flow_;
    ServiceThreads service_threads_{.count = 0};
    Time next_service_{};
    CheckedBuild checked_;
};

}  // namespace pcclab::cores
