// The emulator's half of the runtime: what an `ecall` reaches.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "elf/image.hpp"
#include "engine/engine.hpp"
#include "runtime/catalog.hpp"
#include "runtime/histogram.hpp"
#include "runtime/runtime_settings.hpp"
#include "runtime/undefined_behaviour.hpp"
#include "units/units.hpp"

namespace pcclab::cores {

/// What one NIC's firmware printed. The log keeps the first entries, and only counts the rest.
struct Log {
    struct Entry {
        Time time;
        std::string text;
    };
    static constexpr std::size_t most_entries = 1000;

    bool full() const { return entries.size() >= most_entries; }
    void add(Time time, std::string text) {
        if (full()) {
            ++cut;
        } else {
            entries.push_back({time, std::move(text)});
        }
    }

    std::vector<Entry> entries;
    std::uint64_t cut = 0;
};

struct PortTraffic {
    Bytes sent;
    Bytes received;
};

/// What firmware can learn of the NIC while a handler runs. The owner keeps it current.
struct NicState {
    Time now{};
    Time clock_offset{};
    std::uint32_t core = 0;
    /// Only tools see the flow and the host, and firmware does not. A NIC numbers its flows from 0.
    std::uint32_t flow = 0;
    std::uint32_t host = 0;
    /// These count the cycles and instructions of the handlers before this one.
    std::uint64_t cycles = 0;
    std::uint64_t instructions = 0;
    std::array<PortTraffic, PCCLAB_PORTS> traffic{};
    /// This is what the flow has sent, modulo 2^32. It is kept only for firmware that reads it.
    std::uint32_t flow_sent = 0;
};

/// What one call has read from the counters of cycles and instructions. The checked build is given the
/// optimised build's readings, so that the two take the same decisions.
class CounterReadings {
public:
    void clear() {
        values_.clear();
        rewind();
    }
    void rewind() { next_ = 0; }
    /// Returns the next reading that is kept, and after the last of those keeps and returns `own`.
    std::uint64_t read(std::uint64_t own) {
        if (next_ == values_.size()) values_.push_back(own);
        return values_[next_++];
    }

private:
    std::vector<std::uint64_t> values_;
    std::size_t next_ = 0;
};

/// A call of the interface that failed or that a NIC would not take, or a failed check of the checked build.
struct BadCall {
    /// The addresses of the call's name and of the reason tell one from another. For a check, these are the
    /// address of its site and its kind.
    std::pair<Address, Address> key;
    std::string text;
    /// This is empty for a call from a handler, which runs with no record of its calls.
    Backtrace calls;
    std::optional<UndefinedKind> undefined;
};

/// Serves the `ecall`s of one copy of a firmware, and keeps what they produce.
class RuntimeServices final : public Environment {
public:
    /// Declarations go to `catalog`. Once the firmware has started there is none, and they fail.
    explicit RuntimeServices(const Image& image, Catalog* catalog = nullptr) : catalog_(catalog) {
        use_image(image);
    }

    void end_declarations() { catalog_ = nullptr; }
    void use_image(const Image& image) {
        image_ = &image;
        frame_ = image.frame();
        device_ = image.header.device;
    }

    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                       CallCost so_far) override;
    void on_watch_hits(std::span<const WatchHit> seen) override;
    void clear_watch_hits() {
        watch_hits.clear();
        needs_review = false;
    }

    /// Whether this is a store to the device's counters. All firmware updates those without atomics on
    /// purpose, so it is no race.
    bool is_counter_update(const WatchHit& hit) const {
        return hit.kind == WatchKind::store && hit.address - device_ < sizeof(pcclab_device);
    }

    /// These are the watch hits of the current handler. It needs a review if any of them is not a counter
    /// update.
    std::vector<WatchHit> watch_hits;
    bool needs_review = false;
    NicState nic_state;
    Log log;
    std::vector<Histogram> histograms;
    bool has_read_traffic = false;
    /// Only the first of each is kept.
    std::vector<BadCall> bad_calls;
    std::uint32_t threads = default_threads;
    /// This is 0 if the firmware has none.
    Address service_handler = 0;
    /// The call stack is set during a call that may make declarations.
    const CallStack* stack = nullptr;
    /// The two builds of a firmware share these. The pointer is null if there is no checked build.
    std::shared_ptr<CounterReadings> readings;

    void list_state(auto& state) {
        state(watch_hits, needs_review, nic_state, log, histograms, has_read_traffic, bad_calls,
              service_handler);
    }

private:
    using Arguments = std::span<const std::uint64_t, 8>;
    using Result = std::optional<std::uint64_t>;

    Algorithm* declared(std::uint64_t index);
    Result declare_algorithm(Arguments a, Memory memory);
    Result declare_parameter(Arguments a, Memory memory);
    Result declare_counter(Arguments a, Memory memory);
    Result init_slot(Arguments a, Memory memory);
    Result print(Arguments a, Memory memory);
    Result port_counter(Arguments a);
    Result set_counter_type(Arguments a);
    Result declare_histogram(Arguments a, Memory memory);
    Result use_histogram(Arguments a);
    Result declare_counter_sets(Arguments a);
    Result warn(Arguments a, Memory memory);
    Result report_undefined(Arguments a, Memory memory);
    std::uint64_t reading(std::uint64_t own) const { return readings ? readings->read(own) : own; }
    bool is_new(const std::pair<Address, Address>& key) const;
    void add_bad_call(const std::pair<Address, Address>& key, std::string text);

    Address frame_ = 0;
    Address device_ = 0;
    const Image* image_ = nullptr;
    Catalog* catalog_;
};

/// Returns the index of a slot's arrays in pcclab_device.
constexpr std::uint32_t slot_position(std::uint32_t slot) {
    return std::min(slot, PCCLAB_USER_SLOTS);
}

}  // namespace pcclab::cores
