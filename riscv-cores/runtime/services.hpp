// The emulator's half of the runtime: what an `ecall` reaches.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "elf/image.hpp"
#include "engine/engine.hpp"
#include "runtime/catalog.hpp"
#include "runtime/histogram.hpp"
#include "units/units.hpp"

namespace pcclab::cores {

/// What one NIC's firmware printed. It keeps the start of a flood and counts the rest.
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
    /// Firmware does not see these two, but tools do. A NIC numbers its flows from 0.
    std::uint32_t flow = 0;
    std::uint32_t host = 0;
    /// Cycles and instructions of the handlers before this one.
    std::uint64_t cycles = 0;
    std::uint64_t instructions = 0;
    std::array<PortTraffic, PCCLAB_PORTS> traffic{};
};

class Services final : public Environment {
public:
    /// Declarations go to `catalog`. Once the firmware has started there is none, and they fail.
    explicit Services(const Image& image, Catalog* catalog = nullptr) : catalog_(catalog) {
        use_image(image);
    }

    void end_declarations() { catalog_ = nullptr; }
    void use_image(const Image& image) {
        image_ = &image;
        frame_ = image.frame();
        device_ = image.header.device;
    }

    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                       Work so_far) override;
    void notice(std::span<const Note> seen) override;
    void forget_notes() {
        notes.clear();
        has_suspects = false;
    }

    /// Everyone counts without atomics, and means to.
    bool is_count(const Note& note) const {
        return note.kind == Notice::store && note.address - device_ < sizeof(pcclab_device);
    }

    /// Those that a handler's review needs, and whether any is more than a count.
    std::vector<Note> notes;
    bool has_suspects = false;
    NicState nic_state;
    Log log;
    std::vector<Histogram> histograms;
    bool has_read_traffic = false;
    /// Set during a call that may declare.
    const CallStack* stack = nullptr;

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

    Address frame_ = 0;
    Address device_ = 0;
    const Image* image_ = nullptr;
    Catalog* catalog_;
};

/// Where a slot's arrays are in pcclab_device.
constexpr std::uint32_t slot_position(std::uint32_t slot) {
    return std::min(slot, PCCLAB_USER_SLOTS);
}

}  // namespace pcclab::cores
