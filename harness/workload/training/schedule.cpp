#include "workload/training/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <deque>

#include "workload/training/zero_bubble.hpp"

namespace pcclab {
namespace {

using enum TaskKind;

/// Runs `warm_up` forward passes, then a forward and a backward in turn, then the backward passes that are
/// left.
PassOrder alternating(const Pipeline& pipeline, std::uint32_t warm_up) {
    const std::uint32_t p = pipeline.stages;
    const std::uint32_t v = pipeline.chunks;
    const std::uint32_t count = pipeline.microbatches * v;
    const auto pass = [&](TaskKind kind, std::uint32_t k) {
        const std::uint32_t chunk = k / p % v;
        return PipelinePass{kind, k / (p * v) * p + k % p, kind == forward ? chunk : v - 1 - chunk};
    };
    warm_up = std::min(warm_up, count);
    PassOrder order;
    for (std::uint32_t k = 0; k < count + warm_up; ++k) {
        if (k < count) order.push_back(pass(forward, k));
        if (k >= warm_up) order.push_back(pass(backward, k - warm_up));
    }
    return order;
}

/// Chimera runs one unit after another. A unit has as many micro-batches as there are stages, and half of
/// them go each way.
PassOrder chimera(const Pipeline& pipeline, std::uint32_t rank) {
    const std::uint32_t p = pipeline.stages;
    std::map<std::uint32_t, PipelinePass> slots;
    for (std::uint32_t microbatch = 0; microbatch < pipeline.microbatches; ++microbatch) {
        const std::uint32_t chunk = microbatch % 2;
        const std::uint32_t stage = pipeline.stage_of(rank, chunk);
        const std::uint32_t entry = microbatch / p * 3 * p + (microbatch % p - chunk);
        slots[entry + stage] = {forward, microbatch, chunk};
        slots[entry + 2 * p - 1 - stage] = {backward, microbatch, chunk};
    }
    PassOrder order;
    for (const auto& slot : slots) order.push_back(slot.second);
    return order;
}

/// Builds one rank's order in DualPipe's eight steps, one to each repeat() below. The fourth is the steady
/// state.
class DualPipe {
public:
    DualPipe(const Pipeline& pipeline, std::uint32_t rank)
        : near_(2 * rank < pipeline.stages ? 0 : 1), far_(1 - near_) {
        const std::uint32_t outside = std::min(rank, pipeline.stages - 1 - rank) + 1;
        const std::uint32_t inside = pipeline.stages / 2 - outside;
        const auto repeat = [](std::uint32_t times, const auto& passes) {
            for (std::uint32_t i = 0; i < times; ++i) passes(i);
        };
        // clang-format off
        repeat(2 * inside, [&](auto) { add_forward(near_); });
        repeat(outside, [&](auto) { add_forward(near_), add_forward(far_); });
        repeat(inside, [&](auto) { add_backward(far_, true), add_weight(), add_forward(far_); });
        repeat(pipeline.microbatches / 2 + outside - pipeline.stages, [&](std::uint32_t i) {
            add_forward(near_, i != 0 || inside != 0), add_backward(far_), add_forward(far_, true), add_backward(near_);
        });
        repeat(inside, [&](auto) { add_backward(far_), add_forward(far_, true), add_backward(near_); });
        repeat(2 * outside, [&](std::uint32_t i) { add_backward(i % 2 == 0 ? far_ : near_, i >= outside); });
        repeat(inside, [&](auto) { add_weight(), add_backward(near_, true); });
        repeat(outside, [&](auto) { add_weight(); });
        // clang-format on
    }

    PassOrder order;

private:
    void add_forward(std::uint32_t chunk, bool paired = false) {
        order.push_back({forward, 2 * forwards_[chunk]++ + chunk, chunk, paired});
    }

    void add_backward(std::uint32_t chunk, bool defers_weight = false) {
        order.push_back({defers_weight ? input : backward, 2 * backwards_[chunk]++ + chunk, chunk});
        if (defers_weight) deferred_.push_back({weight, order.back().microbatch, chunk});
    }

    void add_weight() {
        order.push_back(deferred_.front());
        deferred_.pop_front();
    }

    /// The chunk whose micro-batches enter at the nearer end of the pipeline, and the other chunk.
    std::uint32_t near_;
    std::uint32_t far_;
    std::array<std::uint32_t, 2> forwards_{};
    std::array<std::uint32_t, 2> backwards_{};
    std::deque<PipelinePass> deferred_;
};

PassOrder order_of(const Pipeline& pipeline, std::uint32_t rank) {
    const std::uint32_t later = pipeline.stages - 1 - rank;
    switch (pipeline.schedule) {
    case Schedule::gpipe:
        return alternating(pipeline, pipeline.microbatches);
    case Schedule::interleaved:
        return alternating(pipeline, 2 * later + (pipeline.chunks - 1) * pipeline.stages);
    case Schedule::zb_h1:
    case Schedule::zb_h2:
        return handcrafted_order(pipeline, rank, pipeline.schedule == Schedule::zb_h1 ? 1 : 2);
    case Schedule::chimera:
        return chimera(pipeline, rank);
    case Schedule::dualpipe:
        return DualPipe{pipeline, rank}.order;
    default:
        return alternating(pipeline, later);
    }
}

}  // namespace

std::optional<Pipeline::Hop> Pipeline::next(std::uint32_t rank, std::uint32_t chunk, bool forward) const {
    const bool to_next_rank = forward != (is_bidirectional() && chunk == 1);
    if (to_next_rank ? rank + 1 < stages : rank > 0)
        return Hop{to_next_rank ? rank + 1 : rank - 1, chunk, to_next_rank};
    // Interleaved chunks go round the ranks again.
    if (is_bidirectional() || (to_next_rank ? chunk + 1 == chunks : chunk == 0)) return std::nullopt;
    return to_next_rank ? Hop{0, chunk + 1, true} : Hop{stages - 1, chunk - 1, false};
}

std::string Pipeline::unmet_requirement() const {
    if (schedule == Schedule::interleaved && microbatches % stages != 0) {
        return fmt::format("a multiple of {} micro-batches", stages);
    }
    if (is_bidirectional() && stages % 2 != 0) return "an even number of stages";
    if (schedule == Schedule::dualpipe && (microbatches % 2 != 0 || microbatches < 2 * stages)) {
        return fmt::format("an even number of micro-batches, and at least {}", 2 * stages);
    }
    return {};
}

std::vector<PassOrder> Pipeline::orders(std::span<const PassTimes> times, Time send) const {
    assert(unmet_requirement().empty() && "the schedule can run on this pipeline");
    if (schedule == Schedule::zb_2p) return search_zero_bubble(*this, times, send);
    std::vector<PassOrder> all;
    for (std::uint32_t rank = 0; rank < stages; ++rank) all.push_back(order_of(*this, rank));
    return all;
}

}  // namespace pcclab
