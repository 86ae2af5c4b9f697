#pragma once

#include "units/units.hpp"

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

}  // namespace pcclab::fabric
