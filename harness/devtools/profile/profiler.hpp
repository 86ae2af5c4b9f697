// Counting the cycles and the coverage of firmware, instruction by instruction.
#pragma once

#include <optional>

#include "devtools/handler_filter.hpp"
#include "results/json.hpp"

namespace pcclab {

/// Counts each instruction of one firmware's handlers, on any number of NICs.
class Profiler final : public cores::FirmwareMonitor, cores::Tracer {
public:
    /// Starts `firmware` once more, so that the coverage includes its init and its parameter writes.
    /// Only the handlers that match `filter` are counted. It must outlive this.
    Profiler(const cores::Firmware& firmware, std::uint32_t slot, const HandlerFilter& filter);

    Tracer* before(cores::Instance& nic, const cores::Event& event) override;
    void after(cores::Instance& nic, const cores::FinishedHandler& handler) override;

    /// Returns the keys events, cycles, by_event, by_function, by_line, worst and coverage, which
    /// docs/firmware/debugging.md describes.
    Json json() const;
    /// Returns the line coverage of the firmware's own files, in lcov's format.
    std::string coverage() const;
    /// Returns the NIC as its slowest handler found it, or nothing if no handler ran.
    const std::optional<cores::NicSnapshot>& worst() const { return worst_; }

private:
    struct Cost {
        std::uint64_t count = 0;
        std::uint64_t cycles = 0;
        std::uint64_t instructions = 0;
        std::uint32_t most_cycles = 0;
    };

    void before(cores::Address pc, std::span<std::uint64_t, 32> registers, cores::Memory memory,
                cores::CallCost so_far) override;
    /// Charges the cycles up to this count to the instruction that ran last.
    void charge(std::uint32_t cycles);
    /// Returns how often each line ran, by file.
    std::map<std::string, std::map<int, std::uint64_t>> line_counts() const;

    std::shared_ptr<const cores::Image> image_;
    std::uint32_t slot_;
    const HandlerFilter& filter_;
    /// There is an entry for each halfword of the code.
    std::vector<Cost> by_pc_;
    std::array<Cost, cores::event_types.size()> by_event_{};
    Cost* last_ = nullptr;
    std::uint32_t charged_ = 0;
    std::optional<cores::NicSnapshot> worst_;
    cores::CallCost worst_work_;
};

}  // namespace pcclab
