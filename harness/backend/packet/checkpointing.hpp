// Turns a run on packets into a Checkpoint, and back.
#pragma once

#include "backend/common/checkpoint_options.hpp"
#include "backend/packet/deployment.hpp"
#include "fabric/run.hpp"

namespace pcclab {

class Checkpointing final : public fabric::Checkpointer {
public:
    /// The state is that of the deployment, the run and these observers.
    Checkpointing(Deployment& deployment, fabric::Run& run, std::vector<fabric::Observer*> observers,
                  const CheckpointOptions& options);

    /// Collective. Reads the checkpoint that the options start from, if there is one. Throws DamagedState.
    void resume();

    Time due_by(Time limit) const override;
    void take(Time time) override;

private:
    void list_common(State& state);
    void list_device(State& state, std::uint32_t device);

    Deployment& deployment_;
    fabric::Fabric& fabric_;
    fabric::Run& run_;
    std::vector<fabric::Observer*> observers_;
    const CheckpointOptions& options_;
    Time every_;
    Time last_;
};

}  // namespace pcclab
