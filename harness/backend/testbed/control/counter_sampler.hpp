#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "backend/testbed/card/port_counters.hpp"
#include "backend/testbed/control/messages.hpp"

namespace pcclab {

/// Samples grow sparser as a run goes on, so that a long one has a few thousand.
inline Time sample_interval(Time elapsed) {
    return std::max<Time>(50us, elapsed / 400);
}

/// Reads a port's counters in a thread of its own, since on a card each reading is a slow firmware command.
class CounterSampler {
public:
    /// Since the start.
    struct Feedback {
        std::uint64_t readings = 0;
        std::uint64_t cnps = 0;
        std::uint64_t nacks = 0;
    };

    /// With `keeps_all` it keeps every counter over time. With `feeds_firmware` it watches those of CNPs and
    /// NACKs as often as they can change.
    CounterSampler(const RdmaPort& port, bool keeps_all, bool feeds_firmware);

    void start(const RunClock& clock);
    /// Takes a last reading.
    void stop();

    /// Cheap enough to ask in a loop.
    Feedback feedback() const { return {readings_, cnps_, nacks_}; }
    /// How long the firmware's loop may sleep without missing a reading.
    Time feedback_period() const { return watches() ? shortest_period(*quick_) : never; }
    /// Those that are new.
    talk::SampleRows take_rows();
    /// Once it has stopped.
    void report(TestbedRank& rank) const;

private:
    static Time shortest_period(const PortCounters& counters) {
        return std::max<Time>(1ms, counters.lifespan());
    }
    bool watches() const { return quick_ && !quick_->names().empty(); }
    void run(const std::stop_token& stop);
    void read_all();
    void read_feedback();

    RunClock clock_;
    std::optional<PortCounters> all_;
    std::optional<PortCounters> quick_;
    std::vector<std::uint64_t> all_before_;
    std::vector<std::uint64_t> all_moved_;
    std::vector<std::uint64_t> quick_before_;
    std::atomic<std::uint64_t> readings_ = 0;
    std::atomic<std::uint64_t> cnps_ = 0;
    std::atomic<std::uint64_t> nacks_ = 0;
    SteadyClock::time_point started_;
    SteadyClock::time_point last_feedback_;
    std::mutex mutex_;
    std::condition_variable_any stopped_;
    talk::SampleRows rows_;
    std::jthread thread_;
};

}  // namespace pcclab
