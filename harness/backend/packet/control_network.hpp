// Carries the jobs' control messages between servers. They go outside the fabric, as a cluster's front-end
// network takes them, and so no device has to know of them.
#pragma once

#include <mutex>
#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/observer.hpp"
#include "workload/transport.hpp"

namespace pcclab {

class Deployment;

/// Messages are handed over at multiples of the lookahead and in one order, so no result depends on the
/// threads or the windows.
class ControlNetwork final : public fabric::Observer {
public:
    ControlNetwork(Deployment& deployment, fabric::Fabric& fabric) : deployment_(deployment) {
        fabric.agree_on(due_);
    }

    /// Servers call this from whichever threads run them.
    void post(Time now, ControlMessage message);

    Time next_visit() const override { return due_.time(); }
    void visit(Time now) override;
    Time acts_until(Time /*quiet_since*/) const override {
        return due_.time() == never ? Time{} : due_.time();
    }
    void list_state(State& state) override;

private:
    Deployment& deployment_;
    std::mutex mutex_;
    std::vector<ControlMessage> posted_;
    fabric::EarliestTime due_;
};

}  // namespace pcclab
