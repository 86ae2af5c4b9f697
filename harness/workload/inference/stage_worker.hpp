// Runs the steps of one pipeline stage on the GPUs that it has in one server.
#pragma once

#include "workload/collective/collective_run.hpp"
#include "workload/inference/kv_sender.hpp"

namespace pcclab {

class StageWorker final : Waiter {
public:
    class Listener : public KvSender::Listener {
    public:
        virtual void on_stage_done(StageReport report) = 0;

    protected:
        ~Listener() = default;
    };

    StageWorker(const Messenger& messenger, const Replica& replica, const Replica::Worker& worker,
                Listener& listener);
    StageWorker(StageWorker&&) = delete;

    /// Steps run in the order in which they are given.
    void add(StepPlan plan);
    /// Adds a sentence for each GPU that is in a collective.
    void list_waits(std::vector<std::string>& waiting) const;

    void list_state(auto& state) {
        for (Gpu& gpu : gpus_) state(*gpu.run, gpu.collective, gpu.input, gpu.output);
        state(kv_, is_connected_, steps_, segments_, next_, dispatch_, combine_, awaited_, waiting_since_,
              is_launched_, report_);
    }

private:
    /// The GPUs compute, and then all take one action.
    struct Segment {
        enum class Action : std::uint8_t { allreduce, dispatch, combine, send_layer, end };

        Time compute;
        Action action;
        std::uint32_t layer;
    };

    struct Gpu {
        HostId host;
        std::uint32_t group;
        std::unique_ptr<CollectiveRun> run;
        /// This is the collective that the GPU is in, or null.
        const Collective* collective = nullptr;
        /// These are its connections from the stage before and to the next.
        Transport::Handle input = 0;
        Transport::Handle output = 0;
    };

    /// A token is one of these, or else counts on from the last to name the GPU whose collective has ended.
    enum Cause : std::uint8_t { computed, launched, received, acknowledged, first_gpu };

    void resume(std::uint32_t token) override;
    void connect();
    void take_step();
    void begin_step();
    void list_segments();
    /// Goes through the segments until one must wait.
    void advance();
    /// Returns whether there is something to wait for.
    bool act(const Segment& segment);
    void note_wait(const Collective& collective);
    void end_step();

    const ServingPlan& plan_;
    Transport& transport_;
    WaiterId id_;
    const Replica& replica_;
    const Replica::Worker& worker_;
    Listener& listener_;
    std::uint32_t first_layer_;
    std::uint32_t end_layer_;
    KvSender kv_;
    std::vector<Gpu> gpus_;
    bool is_connected_ = false;

    /// The first step is under way.
    std::deque<StepPlan> steps_;
    std::vector<Segment> segments_;
    std::size_t next_ = 0;
    const Collective* dispatch_ = nullptr;
    const Collective* combine_ = nullptr;
    /// So many GPUs wait for their input or are in a collective, which began at this time.
    std::size_t awaited_ = 0;
    Time waiting_since_{};
    bool is_launched_ = false;
    StageReport report_;
};

}  // namespace pcclab
