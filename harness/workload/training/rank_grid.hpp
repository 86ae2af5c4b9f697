// Numbers the ranks of a training job, as Megatron does.
#pragma once

#include "workload/training/training.hpp"

namespace pcclab {

/// The ranks form one grid for the attention and the dense layers, and another for the experts. The two share
/// only their pipeline stages, so that experts may have a tensor degree of their own.
class RankGrid {
public:
    explicit RankGrid(const TrainingConfig& training);

    /// Returns the rank's place in its group of a kind other than `dp`.
    std::uint32_t place(std::uint32_t rank, Parallelism kind) const { return axis_of(kind).place(rank); }
    /// Returns the rank's counterpart in a stage. The stages wrap round.
    std::uint32_t in_stage(std::uint32_t rank, std::uint32_t stage) const {
        return axis_of(Parallelism::pp).moved(rank, stage);
    }
    /// Returns the rank's group, in order. That of `dp` has all the ranks that hold the same dense weights.
    std::vector<std::uint32_t> group(std::uint32_t rank, Parallelism kind) const;

private:
    struct Axis {
        std::uint32_t place(std::uint32_t rank) const { return rank / stride % size; }
        std::uint32_t moved(std::uint32_t rank, std::uint32_t to) const {
            return rank + (to % size - place(rank)) * stride;
        }

        std::uint32_t size = 1;
        std::uint32_t stride = 1;
    };

    const Axis& axis_of(Parallelism kind) const { return axes_[index_of(kind)]; }

    ByParallelism<Axis> axes_{};
    /// This is the part of dense data parallelism that lies where the order has `ep`.
    Axis dp_at_ep_;
};

}  // namespace pcclab
