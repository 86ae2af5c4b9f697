#pragma once

#include <queue>

#include "backend/flow/fluid_routes.hpp"

namespace pcclab {

/// The clock of a flow-level run, and the fluids that drain on it.
class FluidNetwork {
public:
    /// A phase, which may be poured again and again.
    struct FluidFlow {
        Phase phase;
        std::uint32_t job = 0;
        /// Worked out when it is first poured, and again after the routes change.
        LinkLoads imprint;
        std::uint32_t routes_version = 0;
        /// How many times it has drained, with the part of one that was stopped.
        double drained = 0;
        Time first_start = never;
        Time last_end{};
        HostPair slowest;
        std::optional<fabric::MaxMin::Id> fluid;
    };

    explicit FluidNetwork(const Scenario& scenario);

    Time now() const { return now_; }
    const FluidRoutes& routes() const { return routes_; }
    void wake_at(Time time, Callback callback) { events_.push({time, sequence_++, callback}); }

    const LinkLoads& imprint(FluidFlow& pour);
    /// It stays where it is until it has drained, when `done` is called, or is stopped.
    void start(FluidFlow& pour, Callback done);
    void stop(FluidFlow& pour);
    /// `drained`, with the part of the pour under way.
    double progress(const FluidFlow& pour) const;
    /// Payload between servers so far.
    double delivered(std::uint32_t job) const { return jobs_[job].at(now_); }

    /// `never` if nothing more will happen.
    Time next_event();
    /// Does what is due then, or only moves the clock if that is earlier.
    void advance(Time time);

private:
    struct Event {
        bool operator>(const Event& other) const {
            return time != other.time ? time > other.time : sequence > other.sequence;
        }

        Time time;
        std::uint64_t sequence;
        /// With no waiter, the token is a fluid that has drained, unless its rate has changed since.
        Callback callback;
    };

    /// An amount that grows at a rate.
    struct Meter {
        double at(Time time) const { return amount + rate * to_seconds(time - since); }
        void set_rate(Time time, double new_rate) { *this = {at(time), new_rate, time}; }

        double amount = 0;
        double rate = 0;
        Time since{};
    };

    struct Fluid {
        FluidFlow* pour = nullptr;
        Callback done;
        /// Of the imprint's bytes.
        Meter sent;
        std::uint64_t event = 0;
    };

    bool is_obsolete(const Event& event) const {
        return event.callback.waiter == nullptr && fluids_[event.callback.token].event != event.sequence;
    }
    void add(FluidFlow& pour, Callback done, double sent);
    Fluid remove(fabric::MaxMin::Id id);
    void set_rate(Fluid& fluid, double rate);
    void solve();
    void change_fabric();

    FluidRoutes routes_;
    fabric::MaxMin solver_;
    std::uint32_t routes_version_ = 1;
    /// The next is last.
    std::vector<Time> changes_;
    std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
    std::uint64_t sequence_ = 1;
    Time now_{};
    std::vector<Fluid> fluids_;
    std::vector<Meter> jobs_;
};

}  // namespace pcclab
