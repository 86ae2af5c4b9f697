#include "workload/inference/stage_worker.hpp"

#include <fmt/core.h>

namespace pcclab {

StageWorker::StageWorker(const Messenger& messenger, const Replica& replica, const Replica::Worker& worker,
                         Listener& listener)
    : plan_(messenger.plan()),
      transport_(messenger.transport()),
      id_(transport_.add_waiter(*this)),
      replica_(replica),
      worker_(worker),
      listener_(listener),
      first_layer_(replica.pool->first_layer(worker.stage, plan_.config().model.layers.size())),
      end_layer_(replica.pool->first_layer(worker.stage + 1, plan_.config().model.layers.size())),
      kv_(messenger, replica, worker, listener) {
    for (std::uint32_t place = worker.first_place; place < worker.end_place; ++place) {
        const Callback done{id_, first_gpu + place - worker.first_place};
        gpus_.push_back({replica.host(worker.stage, place), place / replica.pool->tp,
                         std::make_unique<CollectiveRun>(transport_, done)});
    }
}

void StageWorker::add(StepPlan plan) {
    steps_.push_back(std::move(plan));
    if (steps_.size() == 1) take_step();
}

void StageWorker::connect() {
    const std::uint32_t stage = worker_.stage;
    std::uint32_t place = worker_.first_place;
    for (Gpu& gpu : gpus_) {
        if (stage != 0) {
            gpu.input = transport_.open_receive(
                ServingPlan::stream(*plan_.pipeline_group(), replica_.host(stage - 1, place), gpu.host),
                {id_, received});
        }
        if (stage + 1 != replica_.pool->pp) {
            gpu.output = transport_.open_send(
                ServingPlan::stream(*plan_.pipeline_group(), gpu.host, replica_.host(stage + 1, place)),
                {id_, acknowledged});
        }
        ++place;
    }
}

void StageWorker::take_step() {
    if (!std::exchange(is_connected_, true)) connect();
    report_ = {worker_.stage, transport_.now()};
    if (worker_.stage == 0) return begin_step();
    awaited_ = gpus_.size();
    for (const Gpu& gpu : gpus_)
        transport_.post_receive(
            gpu.input, plan_.activation_size(*replica_.pool, steps_.front().loads[gpu.group].tokens()));
}

void StageWorker::begin_step() {
    report_.began = transport_.now();
    dispatch_ = plan_.exchange(replica_, worker_.stage, steps_.front().loads, Operation::dispatch);
    combine_ = plan_.exchange(replica_, worker_.stage, steps_.front().loads, Operation::combine);
    list_segments();
    next_ = 0;
    transport_.wake_at(transport_.now() + segments_[0].compute, {id_, computed});
}

/// A step with nothing on the network is one segment.
void StageWorker::list_segments() {
    using enum Segment::Action;
    const StepPlan& step = steps_.front();
    const TransformerModel& model = plan_.config().model;
    const bool reduces = !replica_.first_allreduce.empty();
    const bool sends_layers = std::ranges::any_of(step.parts, &KvPart::goes_by_layer);
    segments_.clear();
    Time compute{};
    for (std::uint32_t layer = first_layer_; layer < end_layer_; ++layer) {
        const auto add = [&](bool is_taken, Segment::Action action) {
            if (is_taken) segments_.push_back({std::exchange(compute, {}), action, layer});
        };
        const ModelLayer kind = model.layers[layer];
        const bool exchanges = dispatch_ != nullptr && kind.feed_forward == ModelLayer::FeedForward::experts;
        const StepTimes::Layer times = step.times.layer(model, layer);
        report_.compute += times.first + times.second;
        compute += times.first;
        add(reduces && kind.mixer != ModelLayer::Mixer::none, allreduce);
        add(exchanges, dispatch);
        compute += times.second;
        add(exchanges, combine);
        add(reduces && reduces_feed_forward(*replica_.pool, kind), allreduce);
        add(sends_layers, send_layer);
        add(layer + 1 == end_layer_, end);
    }
}

void StageWorker::advance() {
    while (!act(segments_[next_++])) {
        if (segments_[next_].compute != Time{})
            return transport_.wake_at(transport_.now() + segments_[next_].compute, {id_, computed});
    }
}

bool StageWorker::act(const Segment& segment) {
    using enum Segment::Action;
    const StepPlan& step = steps_.front();
    if (segment.action == end) {
        end_step();
        return true;
    }
    if (segment.action == send_layer) {
        for (const KvPart& part : step.parts) {
            if (part.goes_by_layer && KvSender::has_part_in(replica_, worker_, part.group))
                kv_.send(part, segment.layer, segment.layer + 1);
        }
        return false;
    }
    Time launch{};
    for (Gpu& gpu : gpus_) {
        gpu.collective = segment.action == allreduce ? plan_.allreduce(replica_, worker_.stage, gpu.group,
                                                                       step.loads[gpu.group].tokens())
                                                     : (segment.action == dispatch ? dispatch_ : combine_);
        if (gpu.collective == nullptr) continue;
        ++awaited_;
        launch = std::max(launch, gpu.collective->method.launch);
    }
    if (awaited_ == 0) return false;
    waiting_since_ = transport_.now();
    is_launched_ = false;
    transport_.wake_at(waiting_since_ + launch, {id_, launched});
    return true;
}

void StageWorker::note_wait(const Collective& collective) {
    auto wait = std::ranges::find(report_.waits, collective.id, &StageReport::Wait::collective);
    if (wait == report_.waits.end()) wait = report_.waits.insert(wait, {collective.id});
    ++wait->runs;
    wait->time += transport_.now() - waiting_since_;
}

void StageWorker::resume(std::uint32_t token) {
    if (token == computed) return advance();
    if (token == acknowledged) return;
    if (token == launched) {
        is_launched_ = true;
        for (const Gpu& gpu : gpus_) {
            if (gpu.collective != nullptr) gpu.run->start(*gpu.collective, gpu.host);
        }
        return;
    }
    const Collective* ended =
        token == received ? nullptr : std::exchange(gpus_[token - first_gpu].collective, nullptr);
    if (--awaited_ != 0) return;
    if (ended == nullptr) return begin_step();
    note_wait(*ended);
    transport_.wake_at(transport_.now() + segments_[next_].compute, {id_, computed});
}

/// The listener may give the worker its next step at once, so it hears only when this one is put away.
void StageWorker::end_step() {
    const StepPlan step = std::move(steps_.front());
    StageReport report = std::move(report_);
    report.ended = transport_.now();
    for (const Gpu& gpu : gpus_) {
        if (worker_.stage + 1 != replica_.pool->pp)
            transport_.post_send(gpu.output,
                                 plan_.activation_size(*replica_.pool, step.loads[gpu.group].tokens()));
    }
    for (const KvPart& part : step.parts) {
        if (!KvSender::has_part_in(replica_, worker_, part.group)) continue;
        if (!part.goes_by_layer) kv_.send(part, first_layer_, end_layer_);
        if (part.until == part.prompt) kv_.seal(part.request);
    }
    steps_.pop_front();
    if (!steps_.empty()) take_step();
    if (worker_.first_place == 0) listener_.on_stage_done(std::move(report));
}

void StageWorker::list_waits(std::vector<std::string>& waiting) const {
    for (const Gpu& gpu : gpus_) {
        if (gpu.collective != nullptr && is_launched_)
            waiting.push_back(fmt::format("rank {} waits for {}", gpu.host, gpu.run->waiting()));
    }
}

}  // namespace pcclab
