// The interface of tools that watch a packet run, such as captures and the profiler.
#pragma once

#include <functional>
#include <memory>

#include "fabric/observer.hpp"

namespace pcclab {

class Deployment;
struct RunRecord;

/// An instrument is attached before the first window, and changes no result. A run that has one takes one
/// thread.
class Instrument : public fabric::Observer {
public:
    virtual ~Instrument() = default;

    Time next_visit() const override { return never; }
    void visit(Time /*now*/) override {}
    /// Adds what the instrument saw, once the record is otherwise complete.
    virtual void finish(RunRecord& /*record*/) {}
};

/// Returns null if the run does not ask for the tool.
using InstrumentMaker = std::function<std::unique_ptr<Instrument>(Deployment&)>;

}  // namespace pcclab
