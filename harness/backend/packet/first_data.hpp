// Tells an observer when traffic begins again, without its having to look in every window.
#pragma once

#include "fabric/fabric.hpp"

namespace pcclab {

/// Servers note their data from whichever threads run them. The rest is called between windows.
class FirstData {
public:
    explicit FirstData(fabric::Fabric& fabric) { fabric.agree_on(first_); }

    void arm() { is_armed_ = true; }
    void disarm() {
        is_armed_ = false;
        first_.reset();
    }
    /// Returns the first time that was noted since arm(), or `never`.
    Time time() const { return first_.time(); }

    void note(Time now) {
        if (is_armed_) first_.note(now);
    }

    void list_state(State& state) { state(is_armed_, first_); }

private:
    bool is_armed_ = false;
    fabric::EarliestTime first_;
};

}  // namespace pcclab
