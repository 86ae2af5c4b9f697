#pragma once

#include <functional>
#include <memory>

#include "fabric/observer.hpp"

namespace pcclab {

class Deployment;
struct RunRecord;

/// A tool that is attached to a packet run before its first window. It changes no result. The run then takes
/// one thread.
class Instrument : public fabric::Observer {
public:
    virtual ~Instrument() = default;

    Time next_visit() const override { return never; }
    void visit(Time /*now*/) override {}
    /// Adds what it saw, once the record is otherwise whole.
    virtual void finish(RunRecord& /*record*/) {}
};

/// Returns null if the run does not ask for the tool.
using InstrumentMaker = std::function<std::unique_ptr<Instrument>(Deployment&)>;

}  // namespace pcclab
