#include "workload/training/zero_bubble.hpp"

#include <algorithm>
#include <queue>

namespace pcclab {
namespace {

using enum TaskKind;

/// A pipeline's passes, laid out in time as they are added.
class PassTimeline {
public:
    PassTimeline(std::uint32_t microbatches, std::span<const PassTimes> times, Time send)
        : microbatches_(microbatches),
          times_(times),
          send_(send),
          stages_(times.size()),
          orders_(times.size()) {}

    /// Returns when a stage's next pass of this kind has its input. That is `never` while it is not known, or
    /// if no such pass is left.
    Time ready(std::size_t stage, TaskKind kind) const {
        const std::size_t next = ends(stage, kind).size();
        const auto end_of = [&](std::size_t where, TaskKind what, Time delay) {
            return next < ends(where, what).size() ? ends(where, what)[next] + delay : never;
        };
        if (next == microbatches_) return never;
        if (kind == forward) return stage == 0 ? Time{} : end_of(stage - 1, forward, send_);
        if (kind == weight) return end_of(stage, input, {});
        return stage + 1 == stages_.size() ? end_of(stage, forward, {}) : end_of(stage + 1, input, send_);
    }

    /// Adds a stage's next pass of this kind, and returns when that ends.
    Time add(std::size_t index, TaskKind kind, Time not_before = {}) {
        Stage& stage = stages_[index];
        const PassTimes& times = times_[index];
        const Time start = std::max({stage.free, ready(index, kind), not_before});
        if (!orders_[index].empty()) stage.idle += start - stage.free;
        stage.free = start + (kind == forward ? times.forward : (kind == input ? times.input : times.weight));
        orders_[index].push_back({kind, static_cast<std::uint32_t>(ends(index, kind).size())});
        stage.ends[slot_of(kind)].push_back(stage.free);
        return stage.free;
    }

    std::size_t alive(std::size_t stage) const {
        return ends(stage, forward).size() - ends(stage, weight).size();
    }
    Time free(std::size_t stage) const { return stages_[stage].free; }
    Time bubble() const { return std::ranges::max_element(stages_, {}, &Stage::idle)->idle; }
    Time end() const { return std::ranges::max_element(stages_, {}, &Stage::free)->free; }
    const std::vector<PassOrder>& orders() const { return orders_; }

private:
    struct Stage {
        std::array<std::vector<Time>, 3> ends;
        Time free{};
        Time idle{};
    };

    static std::size_t slot_of(TaskKind kind) { return kind == forward ? 0 : (kind == input ? 1 : 2); }
    const std::vector<Time>& ends(std::size_t stage, TaskKind kind) const {
        return stages_[stage].ends[slot_of(kind)];
    }

    std::uint32_t microbatches_;
    std::span<const PassTimes> times_;
    Time send_;
    std::vector<Stage> stages_;
    std::vector<PassOrder> orders_;
};

PassTimeline replay(PassTimeline timeline, const std::vector<PassOrder>& orders) {
    for (bool moved = true; moved;) {
        moved = false;
        for (std::size_t stage = 0; stage < orders.size(); ++stage) {
            for (const PipelinePass& pass :
                 std::span{orders[stage]}.subspan(timeline.orders()[stage].size())) {
                if (timeline.ready(stage, pass.kind) == never) break;
                timeline.add(stage, pass.kind);
                moved = true;
            }
        }
    }
    return timeline;
}

struct GreedyPolicy {
    /// Which pass runs when two are ready: the input gradient, the forward pass, or whichever did not run
    /// last.
    enum class First : std::uint8_t { input, forward, other } first;
    /// A weight gradient fills only a gap that is at least this share of its time.
    double least_gap;
};

/// Returns the pass that a free stage runs, or nothing if it waits.
std::optional<TaskKind> choose(const PassTimeline& timeline, std::size_t stage, Time now, Time weight_time,
                               GreedyPolicy policy) {
    const std::size_t limit = 2 * timeline.orders().size();
    const Time next_forward = timeline.alive(stage) < limit ? timeline.ready(stage, forward) : never;
    const Time next_input = timeline.ready(stage, input);
    const PassOrder& done = timeline.orders()[stage];
    if (next_forward <= now && next_input <= now) {
        if (policy.first != GreedyPolicy::First::other)
            return policy.first == GreedyPolicy::First::input ? input : forward;
        return done.back().kind == forward ? input : forward;
    }
    if (next_forward <= now) return forward;
    if (next_input <= now) return input;
    const bool fits =
        to_seconds(std::min(next_forward, next_input) - now) >= policy.least_gap * to_seconds(weight_time);
    if (timeline.ready(stage, weight) != never && (fits || timeline.alive(stage) == limit)) return weight;
    return std::nullopt;
}

PassTimeline greedy(PassTimeline timeline, std::span<const PassTimes> times, Time send, GreedyPolicy policy) {
    using Visit = std::pair<Time, std::size_t>;
    std::priority_queue<Visit, std::vector<Visit>, std::greater<>> visits;
    visits.emplace(Time{}, 0);
    while (!visits.empty()) {
        const auto [now, stage] = visits.top();
        visits.pop();
        const auto kind = timeline.free(stage) > now
                              ? std::nullopt
                              : choose(timeline, stage, now, times[stage].weight, policy);
        if (!kind) continue;
        const Time end = timeline.add(stage, *kind, now);
        visits.emplace(end, stage);
        if (kind == forward && stage + 1 < times.size()) visits.emplace(end + send, stage + 1);
        if (kind == input && stage > 0) visits.emplace(end + send, stage - 1);
    }
    return timeline;
}

}  // namespace

PassOrder handcrafted_order(const Pipeline& pipeline, std::uint32_t rank, std::uint32_t depth) {
    const std::uint32_t count = pipeline.microbatches;
    const std::uint32_t warm_up = depth * (pipeline.stages - rank - 1) + 1;
    const std::uint32_t lag = depth * rank;
    PassOrder order;
    for (std::uint32_t j = 0; j < std::min(warm_up, count); ++j) order.push_back({forward, j});
    for (std::uint32_t j = 0; j < count + lag; ++j) {
        if (j < count) order.push_back({input, j});
        if (j >= lag) order.push_back({weight, j - lag});
        if (warm_up + j < count) order.push_back({forward, warm_up + j});
    }
    return order;
}

std::vector<PassOrder> search_zero_bubble(const Pipeline& pipeline, std::span<const PassTimes> times,
                                          Time send) {
    const PassTimeline empty{pipeline.microbatches, times, send};
    const auto handcrafted = [&](std::uint32_t depth) {
        std::vector<PassOrder> orders;
        for (std::uint32_t rank = 0; rank < pipeline.stages; ++rank)
            orders.push_back(handcrafted_order(pipeline, rank, depth));
        return replay(empty, orders);
    };
    PassTimeline best = handcrafted(1);
    const Time latest = best.end();
    const auto consider = [&](const PassTimeline& timeline) {
        if (timeline.end() <= latest &&
            std::pair{timeline.bubble(), timeline.end()} < std::pair{best.bubble(), best.end()})
            best = timeline;
    };
    consider(handcrafted(2));
    for (const GreedyPolicy::First first :
         {GreedyPolicy::First::input, GreedyPolicy::First::forward, GreedyPolicy::First::other}) {
        for (const double least_gap : {0.0, 0.5, 1.0})
            consider(greedy(empty, times, send, {first, least_gap}));
    }
    return best.orders();
}

}  // namespace pcclab
