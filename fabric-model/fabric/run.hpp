#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fabric/fabric.hpp"

namespace pcclab::fabric {

/// Looks at the whole fabric, or changes it, at times that do not depend on the windows.
class Observer {
public:
    /// Later than the last visit, or `never`.
    virtual Time next_visit() const = 0;
    /// Everything before `now` has happened, and nothing at or after it.
    virtual void visit(Time now) = 0;
    /// The last time at which this may change the fabric so that a stall ends.
    virtual Time acts_until() const { return {}; }

protected:
    ~Observer() = default;
};

struct RunLimits {
    Time duration = never;
    Time stall_after = 1s;
    /// Asked after each window. Returning false interrupts the run.
    std::function<bool(Time)> go_on;
    /// Neither of these changes a result, and the tests hold it to that.
    Time window = never;
    bool backwards = false;
};

struct Ending {
    enum class Kind : std::uint8_t { finished, duration, firmware_fault, stalled, interrupted };

    Kind kind = Kind::finished;
    Time time{};
    /// For a fault or a stall.
    std::string message;
};

/// Cuts time into windows, and decides when the run is over. That is decided only at multiples of the full
/// lookahead, which no shorter window straddles.
class Run {
public:
    Run(Fabric& fabric, RunLimits limits, std::vector<Observer*> observers);

    /// Runs the next window that has work, or skips to the next visit. False once the run is over.
    bool advance();

    Fabric& fabric() { return fabric_; }
    Time now() const { return now_; }
    const Ending& ending() const { return ending_; }

private:
    Time next_stop() const;
    bool end_with(Ending::Kind kind, std::string message = {});
    bool conclude();
    bool look_for_stall();
    Time observers_act_until() const;

    Fabric& fabric_;
    RunLimits limits_;
    std::vector<Observer*> observers_;
    Time lookahead_;
    Time now_{};
    bool started_ = false;
    Time conclude_at_ = never;
    Time stall_check_;
    Ending ending_;
};

}  // namespace pcclab::fabric
