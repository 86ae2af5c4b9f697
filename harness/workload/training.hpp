#pragma once

#include <deque>
#include <string>
#include <vector>

#include "workload/program_job.hpp"

namespace pcclab {

/// `dp_ep` is the data-parallel group of one expert.
enum class ParallelGroup : std::uint8_t { tp, dp, ep, dp_ep };

/// Ranks are in Megatron's order: TP fastest, then EP, which is carved out of DP, then the rest of DP, then
/// PP.
struct ParallelPlan {
    std::uint32_t dp() const { return gpus / (tp * pp); }

    /// 0 if it is not known.
    std::uint32_t gpus = 0;
    std::uint32_t tp = 1;
    std::uint32_t ep = 1;
    std::uint32_t pp = 1;
};

/// One training iteration, as SimAI describes it. All ranks share it.
struct TrainingWorkload {
    struct Phase {
        Time compute{};
        std::optional<Operation> operation;
        ParallelGroup group = ParallelGroup::tp;
        Bytes size;
    };

    struct Layer {
        Phase forward;
        Phase input_gradient;
        Phase weight_gradient;
        Time update{};
    };

    /// AICB writes 1 ns for every layer when it has no profile.
    bool has_placeholder_times() const;
    /// Of one rank. In seconds, since a file may ask for more than a Time holds.
    double compute_s() const;

    std::string policy;
    ParallelPlan plan;
    std::vector<Layer> layers;
    /// What the file asks for and will not get.
    std::vector<std::string> remarks;
};

/// A workload of one pipeline stage, in SimAI's order: every layer forward, then every layer backward. Weight
/// gradients travel on a second stream, behind the compute; the update waits for them all.
class TrainingJob final : public ProgramJob {
public:
    /// There is a host for each GPU of the plan, which divides evenly.
    TrainingJob(JobHeader header, std::vector<HostId> hosts, const TrainingWorkload& workload,
                const fabric::Topology& topology, CollectiveTuning tuning, std::uint32_t iterations);

    std::uint32_t streams() const override { return 2; }
    std::optional<Step> step(std::uint32_t rank, std::uint32_t stream, std::uint64_t index) const override;

private:
    /// A step of the first iteration, before it is given a rank's communicator.
    struct Pattern {
        Step::After after;
        TrainingWorkload::Phase phase;
    };

    struct Shape {
        std::uint32_t size;
        std::uint32_t stride;
    };

    Shape shape_of(ParallelGroup group) const;
    void add(std::uint32_t stream, TrainingWorkload::Phase phase, Step::After after = {});
    void make_communicators(std::uint32_t stream, ParallelGroup group, const fabric::Topology& topology,
                            CollectiveTuning tuning);

    ParallelPlan plan_;
    std::uint32_t iterations_;
    std::array<std::vector<Pattern>, 2> patterns_;
    std::deque<Communicator> communicators_;
    /// By stream, group and rank.
    std::array<std::array<std::vector<const Communicator*>, 4>, 2> communicator_of_;
};

}  // namespace pcclab
