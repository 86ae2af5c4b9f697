#include "workload/training/rank_grid.hpp"

namespace pcclab {

RankGrid::RankGrid(const TrainingConfig& training) {
    using enum Parallelism;
    const ParallelPlan& plan = training.plan;
    std::uint32_t dense_stride = 1;
    std::uint32_t expert_stride = 1;
    const auto add = [](Axis& axis, std::uint32_t size, std::uint32_t& stride) {
        axis = {size, std::exchange(stride, stride * size)};
    };
    const std::uint32_t at_ep = plan.is_folded() ? 1 : plan.ep;
    for (const Parallelism kind : training.order) {
        if (kind == tp) {
            add(axes_[index_of(tp)], plan.tp, dense_stride);
            add(axes_[index_of(cp)], plan.cp, dense_stride);
            add(axes_[index_of(etp)], plan.etp(), expert_stride);
        } else if (kind == ep) {
            add(dp_at_ep_, at_ep, dense_stride);
            add(axes_[index_of(ep)], plan.ep, expert_stride);
        } else if (kind == dp) {
            add(axes_[index_of(dp)], plan.dp() / at_ep, dense_stride);
            add(axes_[index_of(dp_ep)], plan.expert_dp(), expert_stride);
        } else {
            assert(dense_stride == expert_stride && "the two grids have the same stages");
            add(axes_[index_of(pp)], plan.pp, dense_stride);
            expert_stride = dense_stride;
        }
    }
}

std::vector<std::uint32_t> RankGrid::group(std::uint32_t rank, Parallelism kind) const {
    std::vector<Axis> axes{axis_of(kind)};
    if (kind == Parallelism::dp) axes.insert(axes.end(), {dp_at_ep_, axis_of(Parallelism::cp)});
    std::vector<std::uint32_t> ranks{rank};
    for (const Axis& axis : axes) {
        for (const std::uint32_t outer : std::exchange(ranks, {})) {
            for (std::uint32_t place = 0; place < axis.size; ++place)
                ranks.push_back(axis.moved(outer, place));
        }
    }
    return ranks;
}

}  // namespace pcclab
