// One run of a fabric, from time 0 to its end.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/observer.hpp"

namespace pcclab::fabric {

struct RunLimits {
    Time duration = never;
    Time stall_after = 1s;
    /// This is called after each window. Returning false interrupts the run.
    std::function<bool(Time)> keep_running;
    /// Windows are at most this long. That changes no result, and the tests check it.
    Time window = never;
};

/// Takes a run's checkpoints, which change no result. At the time of one, everything before has happened, and
/// nothing at or after it.
class Checkpointer {
public:
    /// Returns the latest time up to `limit` at which one is due, or `never`. It is a multiple of the
    /// lookahead.
    virtual Time due_by(Time limit) const = 0;
    /// This is also called when the run is interrupted. It is collective.
    virtual void take(Time time) = 0;

protected:
    ~Checkpointer() = default;
};

/// Cuts time into windows, and decides when the run is over. That is decided only at multiples of the full
/// lookahead, which no shorter window straddles.
class Run {
public:
    Run(Fabric& fabric, RunLimits limits, std::vector<Observer*> observers);
    Run(Run&&) = delete;

    /// Call these before the run. What they are given must outlive it.
    void add(Observer& observer) { observers_.push_back(&observer); }
    void set_checkpointer(Checkpointer& checkpointer) { checkpointer_ = &checkpointer; }

    /// Runs the next window that has work, or skips to the next visit. Returns false once the run is over. No
    /// user's module sends on an external port before `outside`.
    bool advance(Time outside = never);

    Fabric& fabric() { return fabric_; }
    Time now() const { return now_; }
    const Ending& ending() const { return ending_; }

    void list_state(State& state) { state(now_, stall_check_); }
    /// Call this once a checkpoint of that time has been read.
    void resume_at(Time time);

private:
    Time next_stop() const;
    void take_checkpoint_due_by(Time limit);
    bool is_interrupted();
    bool visit();
    bool end_with(Ending::Kind kind, std::string message = {});
    bool conclude();
    bool look_for_stall();
    Time active_until() const;

    Fabric& fabric_;
    RunLimits limits_;
    std::vector<Observer*> observers_;
    Time lookahead_;
    Time now_{};
    bool started_ = false;
    bool is_resumed_ = false;
    Time conclude_at_ = never;
    Time stall_check_;
    Ending ending_;
    Checkpointer* checkpointer_ = nullptr;
    /// Some process was first asked to stop at this time.
    EarliestTime stop_asked_;
};

}  // namespace pcclab::fabric
