// The emulator's half of the runtime: what an `ecall` reaches.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "elf/image.hpp"
#include "engine/engine.hpp"
#include "loader/catalog.hpp"
#include "loader/histogram.hpp"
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
struct Surroundings {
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

/// A notice that a handler's review needs.
struct Note {
    Notice kind;
    std::uint32_t pc;
    std::uint32_t address;
    /// For a store, what the eight bytes there held, so that the handler can be undone.
    std::uint64_t before;
};

class Services final : public Environment {
public:
    /// Declarations go to `catalog`. Once the firmware has started there is none, and they fail.
    explicit Services(const Image& image, Catalog* catalog = nullptr) : image_(&image), catalog_(catalog) {}

    void end_declarations() { catalog_ = nullptr; }
    void use_image(const Image& image) { image_ = &image; }

    std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                       Work so_far) override;
    void notice(Notice kind, Address pc, Address address, const Memory& memory) override;

    Surroundings surroundings;
    std::vector<Note> notes;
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

    const Image* image_;
    Catalog* catalog_;
};

/// Where a slot's arrays are in pcclab_device.
constexpr std::uint32_t slot_position(std::uint32_t slot) {
    return std::min(slot, PCCLAB_USER_SLOTS);
}

}  // namespace pcclab::cores
