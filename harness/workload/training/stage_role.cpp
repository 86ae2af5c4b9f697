#include "workload/training/stage_role.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "workload/training/stage_steps.hpp"

namespace pcclab {
namespace {

/// A message is named by the pass that needs it: whether that is forward, its micro-batch and its chunk.
using Message = std::tuple<bool, std::uint32_t, std::uint32_t>;

/// What reaches a rank, with each message's place in the order of its sender.
struct Inbox {
    std::map<Message, std::uint32_t> places;
    /// How many messages come from the next rank, and how many from the previous one.
    std::array<std::uint32_t, 2> counts{};
};

/// Returns where a pass's result must be sent.
std::optional<Pipeline::Hop> destination(const Pipeline& pipeline, std::uint32_t rank,
                                         const PipelinePass& pass) {
    if (pass.kind == TaskKind::weight || pipeline.stages == 1) return std::nullopt;
    return pipeline.next(rank, pass.chunk, pass.kind == TaskKind::forward);
}

std::vector<Inbox> inboxes_of(const Pipeline& pipeline, const std::vector<PassOrder>& orders) {
    std::vector<Inbox> inboxes(orders.size());
    for (std::uint32_t rank = 0; rank < orders.size(); ++rank) {
        for (const PipelinePass& pass : orders[rank]) {
            const std::optional<Pipeline::Hop> hop = destination(pipeline, rank, pass);
            if (!hop) continue;
            Inbox& inbox = inboxes[hop->rank];
            inbox.places[{pass.kind == TaskKind::forward, pass.microbatch, hop->chunk}] =
                inbox.counts[hop->to_next_rank]++;
        }
    }
    return inboxes;
}

/// Receives are posted ahead and sends do not block, so an activation leaves as soon as it exists.
class StageBuilder {
public:
    StageBuilder(const TrainingConfig& training, std::uint32_t rank, const ExpertSplits& splits,
                 const Inbox& inbox)
        : training_(training),
          rank_(rank),
          inbox_(inbox),
          role_{fmt::format("stage {}", rank)},
          steps_(training, rank, splits, role_) {}

    RankRole build(const PassOrder& order) {
        for (const bool to_next_rank : {false, true}) {
            const std::uint32_t slot = to_next_rank ? slot::receive_from_previous : slot::receive_from_next;
            for (std::uint32_t i = 0; i < inbox_.counts[to_next_rank]; ++i) add_transfer(slot, {});
        }
        for (const PipelinePass& pass : order) {
            if (has_weights(pass)) last_weights_[pass.chunk] = &pass;
        }
        add_range(main_stream, steps_.opening(), {.kind = TaskKind::prologue});
        for (auto pass = order.begin(); pass != order.end(); ++pass) {
            if (pass->paired) {
                add_pair(pass[0], pass[1]);
                ++pass;
            } else {
                send(*pass, add_pass(main_stream, *pass, inputs_of(*pass)));
            }
        }
        add_closing();
        return std::move(role_);
    }

private:
    static bool has_weights(const PipelinePass& pass) {
        return pass.kind == TaskKind::backward || pass.kind == TaskKind::weight;
    }

    std::uint32_t stream(const std::string& name, bool receives = false) {
        const auto found = std::ranges::find(role_.streams, name, &RankRole::Stream::name);
        return found != role_.streams.end() ? static_cast<std::uint32_t>(found - role_.streams.begin())
                                            : role_.add_stream(name, receives);
    }

    std::uint32_t transfer_stream(std::uint32_t slot) {
        constexpr auto names = std::to_array<Named<std::uint32_t>>({
            {slot::send_to_next, "to the next stage"},
            {slot::send_to_previous, "to the stage before"},
            {slot::receive_from_previous, "from the stage before"},
            {slot::receive_from_next, "from the next stage"},
        });
        return stream(std::string{name_in(names, slot)},
                      slot == slot::receive_from_previous || slot == slot::receive_from_next);
    }

    void add_transfer(std::uint32_t slot, std::vector<RankTask::After> after) {
        // Even with nothing to carry, the next stage must hear that its turn has come.
        const CollectiveCall call{Operation::send, std::max(training_.activation, 1_B), slot,
                                  Parallelism::pp};
        role_.add_step(transfer_stream(slot), {.call = role_.call_index(call)}, std::move(after));
    }

    std::vector<RankTask::After> inputs_of(const PipelinePass& pass) {
        const bool forward = pass.kind == TaskKind::forward;
        const auto place = inbox_.places.find({forward, pass.microbatch, pass.chunk});
        if (pass.kind == TaskKind::weight || place == inbox_.places.end()) return {};
        const bool from_next_rank = training_.pipeline.next(rank_, pass.chunk, !forward)->to_next_rank;
        return {{transfer_stream(from_next_rank ? slot::receive_from_next : slot::receive_from_previous),
                 place->second + 1}};
    }

    void send(const PipelinePass& pass, RankTask::After after) {
        if (const auto hop = destination(training_.pipeline, rank_, pass)) {
            add_transfer(hop->to_next_rank ? slot::send_to_next : slot::send_to_previous, {after});
        }
    }

    /// Adds the steps as tasks. A task ends wherever a collective is launched on another stream.
    RankTask::After add_range(std::uint32_t on, const StepRange& range, RankTask task, bool is_last = false) {
        task.first_step = range.first_step;
        const auto add_until = [&](std::uint32_t end_step) {
            if (task.first_step == end_step && task.after.empty()) return role_.end_of(on);
            task.end_step = end_step;
            const RankTask::After done = role_.add_task(on, task);
            task.after.clear();
            task.first_step = end_step;
            return done;
        };
        using enum StepRange::Launch::Kind;
        for (const StepRange::Launch& launch : range.launches) {
            if (launch.kind == all_gradients && !is_last) continue;
            const std::uint32_t beside = stream(launch.kind != context ? "gradients"
                                                : on == main_stream    ? "context"
                                                                       : "overlapped context");
            const RankTask::After done = role_.add_step(beside, launch.step, {add_until(launch.end_step)});
            role_.streams[beside].tasks.back().first_cell =
                launch.kind == all_gradients ? 0 : task.first_cell;
            if (launch.kind != context) continue;
            add_until(launch.end_step + 1);
            task.after = {done};
        }
        return add_until(range.end_step);
    }

    RankTask::After add_pass(std::uint32_t on, const PipelinePass& pass, std::vector<RankTask::After> after) {
        const LayerLayout& layout = training_.layout;
        const std::size_t first_row = layout.prologue.size() + layout.block.size() * pass.microbatch;
        return add_range(on,
                         steps_.pass(pass.kind, pass.chunk,
                                     on == main_stream ? slot::StreamKind::main : slot::StreamKind::overlap),
                         {.after = std::move(after),
                          .kind = pass.kind,
                          .microbatch = pass.microbatch,
                          .chunk = pass.chunk,
                          .first_cell = static_cast<std::uint32_t>(WorkloadLine::column_count * first_row)},
                         last_weights_[pass.chunk] == &pass);
    }

    /// The two passes start when both have their inputs, and take turns on the GPU, so that one computes
    /// while the other communicates. Both results leave when both are done.
    void add_pair(const PipelinePass& forward, const PipelinePass& backward) {
        std::vector<RankTask::After> inputs = inputs_of(forward);
        for (const RankTask::After& input : inputs_of(backward)) inputs.push_back(input);
        const RankTask::After started = role_.add_task(main_stream, {std::move(inputs)});
        const RankTask::After forward_done = add_pass(stream("overlapped forward"), forward, {started});
        add_pass(main_stream, backward, {});
        const RankTask::After done = role_.add_task(main_stream, {{forward_done}});
        send(forward, done);
        send(backward, done);
    }

    void add_closing() {
        const auto gradients_done = [&] { return role_.end_of(stream("gradients")); };
        add_range(main_stream, steps_.loss(), {.kind = TaskKind::update});
        if (training_.pipeline.is_bidirectional()) {
            role_.add_step(stream("gradients"), steps_.mirror(), {role_.end_of(main_stream)});
        }
        // Gradients that went ahead must be whole before the optimiser, which is among the closing lines.
        if (training_.overlap_gradients) role_.add_task(main_stream, {{gradients_done()}});
        add_range(main_stream, steps_.closing(), {.kind = TaskKind::update});
        role_.add_step(main_stream, {.compute = steps_.update()}, {gradients_done()});
        role_.streams[main_stream].tasks.back().kind = TaskKind::update;
    }

    const TrainingConfig& training_;
    std::uint32_t rank_;
    const Inbox& inbox_;
    RankRole role_;
    StageSteps steps_;
    /// The last pass of each chunk that computes weight gradients.
    std::map<std::uint32_t, const PipelinePass*> last_weights_;
};

}  // namespace

std::vector<RankRole> stage_roles(const TrainingConfig& training) {
    ExpertSplits splits;
    if (!training.expert_shares.empty()) {
        splits = {std::make_shared<AllToAllSplits>(AllToAllSplits{training.expert_shares}),
                  std::make_shared<AllToAllSplits>(AllToAllSplits{training.expert_shares, true})};
    }
    const Pipeline& pipeline = training.pipeline;
    std::vector<PassTimes> times;
    for (std::uint32_t rank = 0; rank < pipeline.stages; ++rank) {
        RankRole unused;
        times.push_back(StageSteps{training, rank, splits, unused}.times());
    }
    const std::vector<PassOrder> orders = pipeline.orders(times, training.formula.send);
    const std::vector<Inbox> inboxes = inboxes_of(pipeline, orders);
    std::vector<RankRole> roles;
    for (std::uint32_t rank = 0; rank < pipeline.stages; ++rank) {
        roles.push_back(StageBuilder{training, rank, splits, inboxes[rank]}.build(orders[rank]));
    }
    return roles;
}

}  // namespace pcclab
