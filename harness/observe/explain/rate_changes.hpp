// Logs the handler calls that change some flows' rates or windows, each with the line that worked the new one
// out.
#pragma once

#include <deque>
#include <map>

#include "results/json.hpp"
#include "runtime/instance.hpp"

namespace pcclab {

class RateChanges final : public cores::FirmwareMonitor, cores::Tracer {
public:
    /// Calls from this time on are left out.
    explicit RateChanges(Time until) : until_(until) {}

    /// The flow starts with this rate and window.
    void watch(cores::Instance& nic, std::uint32_t tag, cores::RateUnits rate,
               std::optional<std::uint32_t> window);

    cores::Tracer* before(cores::Instance& nic, const cores::Event& event) override;
    void after(cores::Instance& nic, const cores::FinishedHandler& handler) override;

    /// Adds `handler_calls`, `rate_changes` and the latest `changes` of a flow whose port has this rate.
    void describe(Json& flow, std::uint32_t tag, Rate line_rate, Time origin) const;

private:
    struct Change {
        Time time;
        cores::EventType event;
        /// These are rates, or else a window's bytes. The first window is from 0.
        bool is_window;
        std::uint32_t from;
        std::uint32_t to;
        std::shared_ptr<const cores::Image> image;
        /// This instruction worked the new rate out.
        std::optional<cores::Address> pc;
    };
    struct Log {
        cores::RateUnits rate;
        std::optional<std::uint32_t> window;
        std::uint64_t calls = 0;
        std::uint64_t changes = 0;
        std::deque<Change> latest;
    };
    /// An instruction of the call that is under way, which wrote a register.
    struct Step {
        cores::Address pc;
        std::uint64_t result = 0;
        /// These are the steps that wrote its operands, counted from 1, or 0.
        std::array<std::size_t, 2> sources{};
    };

    void before(cores::Address pc, std::span<std::uint64_t, 32> registers, cores::Memory memory,
                cores::CallCost so_far) override;

    std::optional<cores::Address> origin_of(cores::RateUnits rate, cores::RateUnits old_rate) const;

    Time until_;
    std::map<std::uint32_t, Log> logs_;
    std::vector<const cores::Instance*> nics_;
    Log* open_ = nullptr;
    std::vector<Step> steps_;
    /// Each register has the step that last wrote it, counted from 1.
    std::array<std::size_t, 32> writers_{};
    /// The last instruction wrote this register, unless it is 0.
    std::uint8_t last_written_ = 0;
};

}  // namespace pcclab
