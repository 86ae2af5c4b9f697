#include "backend/testbed/control/counter_sampler.hpp"

#include <algorithm>
#include <ctime>

namespace pcclab {
namespace {

Time thread_cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1s * time.tv_sec + 1ns * time.tv_nsec;
}

/// Reads, and returns the pause that keeps reading to 2% of a core.
template <class Read>
Time pause_after(Read read) {
    const Time before = thread_cpu_time();
    read();
    // A virtual machine that stood still counts that as our time.
    return std::min<Time>(50 * (thread_cpu_time() - before), 250ms);
}

/// One that has gone down was reset, or has 32 bits and wrapped. Either way it has counted at least this.
std::uint64_t counter_step(std::uint64_t& before, std::uint64_t now) {
    const std::uint64_t old = std::exchange(before, now);
    return now >= old ? now - old : now;
}

}  // namespace

CounterSampler::CounterSampler(const RdmaPort& port, bool keeps_all, bool feeds_firmware) {
    if (keeps_all) {
        all_before_ = all_.emplace(port).read();
        all_moved_.resize(all_before_.size());
        for (const std::string& name : all_->names()) rows_.columns.push_back({"nic_counters", name});
    }
    if (feeds_firmware)
        quick_before_ =
            quick_.emplace(port, std::array{CounterMeaning::cnp_received, CounterMeaning::nack}).read();
}

void CounterSampler::start(const RunClock& clock) {
    clock_ = clock;
    started_ = SteadyClock::now();
    if (all_ || watches()) thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

void CounterSampler::run(const std::stop_token& stop) {
    constexpr auto at_no_time = SteadyClock::time_point::max();
    SteadyClock::time_point next_all = all_ ? clock_.start + steady_span(shortest_period(*all_)) : at_no_time;
    SteadyClock::time_point next_feedback = watches() ? started_ : at_no_time;
    while (!stop.stop_requested()) {
        if (SteadyClock::now() >= next_feedback) {
            next_feedback =
                deadline_in(std::max(shortest_period(*quick_), pause_after([&] { read_feedback(); })));
        }
        if (SteadyClock::now() >= next_all) {
            next_all =
                deadline_in(std::max({shortest_period(*all_), sample_interval(clock_.now() - clock_.origin),
                                      pause_after([&] { read_all(); })}));
        }
        std::unique_lock lock{mutex_};
        stopped_.wait_until(lock, stop, std::min(next_all, next_feedback), [] { return false; });
    }
}

void CounterSampler::read_all() {
    const std::vector<std::uint64_t>& values = all_->read();
    const std::scoped_lock lock{mutex_};
    rows_.times.push_back(clock_.now());
    for (std::size_t i = 0; i < values.size(); ++i) {
        all_moved_[i] += counter_step(all_before_[i], values[i]);
        rows_.values.push_back(static_cast<double>(all_moved_[i]));
    }
}

void CounterSampler::read_feedback() {
    const std::vector<std::uint64_t>& values = quick_->read();
    for (std::size_t i = 0; i < values.size(); ++i) {
        std::atomic<std::uint64_t>& total =
            counter_meaning(quick_->names()[i]) == CounterMeaning::nack ? nacks_ : cnps_;
        total += counter_step(quick_before_[i], values[i]);
    }
    last_feedback_ = SteadyClock::now();
    ++readings_;
}

void CounterSampler::stop() {
    thread_ = {};
    if (!all_) return;
    // Until then the kernel may answer with what it read before the end.
    std::this_thread::sleep_for(std::min<Time>(all_->lifespan() + 1ms, 1s));
    read_all();
}

talk::SampleRows CounterSampler::take_rows() {
    const std::scoped_lock lock{mutex_};
    return {std::exchange(rows_.columns, {}), std::exchange(rows_.times, {}),
            std::exchange(rows_.values, {})};
}

void CounterSampler::report(TestbedRank& rank) const {
    for (std::size_t i = 0; i < all_moved_.size(); ++i) rank.counters[all_->names()[i]] = all_moved_[i];
    if (!watches()) return;
    for (const std::string& name : quick_->names()) {
        (counter_meaning(name) == CounterMeaning::nack ? rank.loop.has_nacks : rank.loop.has_cnps) = true;
    }
    if (readings_ > 1)
        rank.loop.counter_period = Time{last_feedback_ - started_} / static_cast<std::int64_t>(readings_ - 1);
}

}  // namespace pcclab
