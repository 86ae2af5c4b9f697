#include "workload/training.hpp"

#include <algorithm>
#include <utility>

namespace pcclab {
namespace {

constexpr std::uint32_t main_stream = 0;
constexpr std::uint32_t gradient_stream = 1;

TrafficClass class_of(ParallelGroup group) {
    if (group == ParallelGroup::tp) return TrafficClass::tp;
    return group == ParallelGroup::ep ? TrafficClass::ep : TrafficClass::dp;
}

}  // namespace

bool TrainingWorkload::has_placeholder_times() const {
    return std::ranges::all_of(layers, [](const Layer& layer) {
        return std::max({layer.forward.compute, layer.input_gradient.compute,
                         layer.weight_gradient.compute}) <= 1ns;
    });
}

double TrainingWorkload::compute_s() const {
    double total = 0;
    for (const Layer& layer : layers) {
        total += to_seconds(layer.forward.compute + layer.input_gradient.compute +
                            layer.weight_gradient.compute + layer.update);
    }
    return total;
}

TrainingJob::TrainingJob(JobHeader header, std::vector<HostId> hosts, const TrainingWorkload& workload,
                         const fabric::Topology& topology, CollectiveTuning tuning, std::uint32_t iterations)
    : ProgramJob(std::move(header), std::move(hosts)), plan_(workload.plan), iterations_(iterations) {
    // SimAI raises a smaller forward size to this.
    constexpr Bytes least_forward = 4_KiB;
    Time update{};
    for (const TrainingWorkload::Layer& layer : workload.layers) {
        TrainingWorkload::Phase forward = layer.forward;
        if (forward.size != Bytes{}) forward.size = std::max(forward.size, least_forward);
        add(main_stream, forward);
        update += layer.update;
    }
    for (auto layer = workload.layers.rbegin(); layer != workload.layers.rend(); ++layer) {
        TrainingWorkload::Phase gradient = layer->weight_gradient;
        add(main_stream, layer->input_gradient);
        add(main_stream, {.compute = std::exchange(gradient.compute, Time{})});
        add(gradient_stream, gradient, {main_stream, patterns_[main_stream].size()});
    }
    add(main_stream, {.compute = update}, {gradient_stream, patterns_[gradient_stream].size()});

    for (const std::uint32_t stream : {main_stream, gradient_stream}) {
        for (const Pattern& pattern : patterns_[stream]) {
            if (pattern.phase.operation) make_communicators(stream, pattern.phase.group, topology, tuning);
        }
    }
}

TrainingJob::Shape TrainingJob::shape_of(ParallelGroup group) const {
    switch (group) {
    case ParallelGroup::tp:
        return {plan_.tp, 1};
    case ParallelGroup::dp:
        return {plan_.dp(), plan_.tp};
    case ParallelGroup::ep:
        return {plan_.ep, plan_.tp};
    case ParallelGroup::dp_ep:
        break;
    }
    return {plan_.dp() / plan_.ep, plan_.tp * plan_.ep};
}

void TrainingJob::add(std::uint32_t stream, TrainingWorkload::Phase phase, Step::After after) {
    if (phase.size == Bytes{} || shape_of(phase.group).size == 1) phase.operation.reset();
    if (stream == main_stream || phase.operation) patterns_[stream].push_back({after, phase});
}

void TrainingJob::make_communicators(std::uint32_t stream, ParallelGroup group,
                                     const fabric::Topology& topology, CollectiveTuning tuning) {
    const auto kind = static_cast<std::uint32_t>(group);
    std::vector<const Communicator*>& of_rank = communicator_of_[stream][kind];
    if (!of_rank.empty()) return;
    of_rank.resize(hosts().size());
    const auto [size, stride] = shape_of(group);
    for (std::uint32_t first = 0; first < of_rank.size(); ++first) {
        if (of_rank[first] != nullptr) continue;
        std::vector<HostId> members(size);
        for (std::uint32_t i = 0; i < size; ++i) members[i] = hosts()[first + i * stride];
        communicators_.emplace_back(header().index, kind * streams() + stream, std::move(members), topology,
                                    tuning);
        for (std::uint32_t i = 0; i < size; ++i) of_rank[first + i * stride] = &communicators_.back();
    }
}

std::optional<Step> TrainingJob::step(std::uint32_t rank, std::uint32_t stream, std::uint64_t index) const {
    const std::vector<Pattern>& patterns = patterns_[stream];
    if (index >= patterns.size() * iterations_) return std::nullopt;
    const auto& [after, phase] = patterns[index % patterns.size()];
    Step step{after, phase.compute, std::nullopt, class_of(phase.group)};
    if (after.steps != 0) step.after.steps += index / patterns.size() * patterns_[after.stream].size();
    if (phase.operation) {
        step.collective = {*phase.operation, phase.size,
                           communicator_of_[stream][static_cast<std::size_t>(phase.group)][rank]};
    }
    return step;
}

}  // namespace pcclab
