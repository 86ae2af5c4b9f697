// The interface of whatever samples or changes a fabric between windows.
#pragma once

#include "units/units.hpp"

namespace pcclab {
class State;
}

namespace pcclab::fabric {

/// Looks at the whole fabric, or changes it, at times that do not depend on the windows. With several
/// processes each has the observer, and they all visit at the same times.
class Observer {
public:
    /// Returns a time later than the last visit, or `never`.
    virtual Time next_visit() const = 0;
    /// Everything before `now` has happened, and nothing at or after it.
    virtual void visit(Time now) = 0;
    /// Returns the last time at which the observer may change the fabric so that a stall ends, given the time
    /// at which the stall began.
    virtual Time acts_until(Time /*quiet_since*/) const { return {}; }

    /// Lists what the observer keeps, as every process has it. Writing it is collective.
    virtual void list_state(State& /*state*/) {}
    /// Lists what only the process of this server keeps.
    virtual void list_server(State& /*state*/, std::uint32_t /*server*/) {}
    /// This is called once a checkpoint has been read. Everything before `time` has happened, and nothing at
    /// or after it. From then on the scenario may differ from the checkpoint's.
    virtual void resume_at(Time /*time*/) {}

protected:
    ~Observer() = default;
};

}  // namespace pcclab::fabric
