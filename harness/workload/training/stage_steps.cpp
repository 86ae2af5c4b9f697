#include "workload/training/stage_steps.hpp"

#include <numeric>

#include "support/text.hpp"

namespace pcclab {
namespace {

using Column = WorkloadLine::Column;
using LaunchKind = StepRange::Launch::Kind;

bool is_reduction(const Column& column) {
    return class_of(column.group) == Parallelism::dp &&
           (column.operation == Operation::allreduce || column.operation == Operation::reducescatter);
}

constexpr std::uint32_t cell_of(std::size_t row, WorkloadLine::ColumnIndex column) {
    return static_cast<std::uint32_t>(WorkloadLine::column_count * row + column);
}

}  // namespace

StageSteps::StageSteps(const TrainingConfig& training, std::uint32_t rank, const ExpertSplits& splits,
                       RankRole& role)
    : training_(training),
      layout_(training.layout),
      rank_(rank),
      splits_(splits),
      role_(role),
      block_parameters_(training.layer_kinds
                            ? training.layer_kinds->block_parameters()
                            : GpuParameters{1.0 * layout_.layers(), 1.0 * layout_.layers()}) {
    for (std::uint32_t chunk = 0; chunk < training.pipeline.chunks_held(); ++chunk) {
        const std::uint32_t stage = training.pipeline.stage_of(rank, chunk);
        if (!block_layers_.contains(stage)) block_layers_[stage] = block_layers_of(stage);
    }
}

std::vector<std::uint32_t> StageSteps::block_layers_of(std::uint32_t stage) const {
    std::vector<std::uint32_t> layers;
    if (!training_.layer_kinds) {
        for (std::uint32_t i = 0; i < training_.stage_layers[stage]; ++i)
            layers.push_back(i % layout_.layers());
        return layers;
    }
    // The block's layers of a kind take turns, so that each has its own times in EndToEnd.csv.
    const LayerKinds& kinds = *training_.layer_kinds;
    std::vector<std::vector<std::uint32_t>> of_kind(kinds.kinds.size());
    for (std::uint32_t i = 0; i < kinds.block.size(); ++i) of_kind[kinds.block[i]].push_back(i);
    std::vector<std::size_t> taken(of_kind.size());
    for (const std::uint32_t kind : training_.stage_kinds[stage])
        layers.push_back(of_kind[kind][taken[kind]++ % of_kind[kind].size()]);
    return layers;
}

std::vector<StageSteps::Layer> StageSteps::layers_of(std::uint32_t chunk) const {
    const Pipeline& pipeline = training_.pipeline;
    const std::optional<LayerKinds>& kinds = training_.layer_kinds;
    const std::vector<std::uint32_t>& held = block_layers_.at(pipeline.stage_of(rank_, chunk));
    const std::uint32_t part = chunk % pipeline.chunks;
    const auto append = [](Layer& layer, std::size_t from, std::size_t until, GpuParameters parameters) {
        for (std::size_t line = from; line < until; ++line)
            layer.lines.push_back(static_cast<std::uint32_t>(line));
        layer.parameters += parameters;
    };
    const std::vector<std::uint32_t>& starts = layout_.layer_starts;
    const std::size_t first = held.size() * part / pipeline.chunks;
    std::vector<Layer> layers(held.size() * (part + 1) / pipeline.chunks - first);
    if (!pipeline.next(rank_, chunk, false))
        append(layers.front(), 0, starts.front(), kinds ? kinds->embedding : GpuParameters{});
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const std::uint32_t layer = held[first + i];
        append(layers[i], starts[layer], starts[layer + 1],
               kinds ? kinds->kinds[kinds->block[layer]].parameters : GpuParameters{1, 1});
        if (training_.recompute == Recompute::full)
            layers[i].recomputed.assign(layers[i].lines.end() - (starts[layer + 1] - starts[layer]),
                                        layers[i].lines.end());
    }
    if (!pipeline.next(rank_, chunk, true))
        append(layers.back(), starts.back(), layout_.block.size(), kinds ? kinds->head : GpuParameters{});
    return layers;
}

GpuParameters StageSteps::parameters_held() const {
    GpuParameters total;
    for (std::uint32_t chunk = 0; chunk < training_.pipeline.chunks_held(); ++chunk) {
        for (const Layer& layer : layers_of(chunk)) total += layer.parameters;
    }
    return total;
}

double StageSteps::share_of(const GpuParameters& parameters, const Column& column) const {
    const auto sort = column.group == Parallelism::dp_ep ? &GpuParameters::experts : &GpuParameters::dense;
    return block_parameters_.*sort == 0 ? 0 : parameters.*sort / block_parameters_.*sort;
}

bool StageSteps::is_bucketed(const Column& column) const {
    return training_.overlap_gradients && is_reduction(column);
}

RankStep StageSteps::call_step(const Column& column, slot::StreamKind stream, std::uint32_t cell,
                               double scale, std::shared_ptr<const AllToAllSplits> splits) {
    RankStep step{.cell = cell};
    if (!column.operation || column.size == Bytes{} || scale == 0) return step;
    const Bytes size{std::llround(std::ceil(static_cast<double>(column.size.count()) * scale))};
    step.call = role_.call_index(
        {*column.operation, size, slot::of(column.group, stream), column.group, 0, std::move(splits)});
    return step;
}

RankStep StageSteps::exchange_step(const Column& column, slot::StreamKind stream, std::uint32_t cell) {
    dispatched_ = !dispatched_;
    if (!training_.deepep)
        return call_step(column, stream, cell, 1, dispatched_ ? splits_.dispatch : splits_.combine);
    return {.call = role_.call_index(exchange_call(dispatched_ ? Operation::dispatch : Operation::combine,
                                                   training_.deepep, slot::of(Parallelism::ep, stream))),
            .cell = cell};
}

StepRange StageSteps::begin_range() const {
    const auto end = static_cast<std::uint32_t>(role_.steps.size());
    return {end, end};
}

void StageSteps::add_column(StepRange& range, const WorkloadLine& line, std::size_t row,
                            WorkloadLine::ColumnIndex index, slot::StreamKind stream, double scale) {
    // SimAI raises a smaller forward size to this.
    constexpr Bytes least_forward = 4_KiB;
    Column column = line.columns[index];
    if (index == WorkloadLine::forward && column.size != Bytes{})
        column.size = std::max(column.size, least_forward);

    RankStep step{.cell = cell_of(row, index)};
    if (index == WorkloadLine::weight_gradient) {
        const RankStep launch = call_step(column, slot::StreamKind::gradients, step.cell, scale);
        if (launch.call != no_index)
            range.launches.push_back({range.end_step + 1, launch, LaunchKind::gradients});
    } else if (column.group == Parallelism::ep && column.operation == Operation::alltoall) {
        step = exchange_step(column, stream, step.cell);
    } else if (column.group == Parallelism::cp && column.operation) {
        range.launches.push_back({range.end_step, call_step(column, stream, step.cell), LaunchKind::context});
    } else {
        step = call_step(column, stream, step.cell);
    }
    step.compute = column.compute;
    if (upper_case(line.name).find("MOELAYER") != std::string::npos) step.unit = RankStep::Unit::expert;
    role_.steps.push_back(step);
    ++range.end_step;
}

void StageSteps::add_buckets(StepRange& range, const GpuParameters& parameters) {
    for (std::size_t row = layout_.prologue.size(); row-- > 0;) {
        const Column& column = layout_.prologue[row].columns[WorkloadLine::weight_gradient];
        if (!is_bucketed(column)) continue;
        const RankStep step =
            call_step(column, slot::StreamKind::gradients, cell_of(row, WorkloadLine::weight_gradient),
                      share_of(parameters, column));
        if (step.call != no_index)
            range.launches.push_back({range.end_step, step, LaunchKind::all_gradients});
    }
}

const StepRange& StageSteps::pass(TaskKind kind, std::uint32_t chunk, slot::StreamKind stream) {
    const auto [entry, added] = passes_.try_emplace({kind, chunk, stream}, begin_range());
    StepRange& range = entry->second;
    if (!added) return range;

    dispatched_ = false;
    const auto add = [&](std::uint32_t line, WorkloadLine::ColumnIndex column) {
        add_column(range, layout_.block[line], line, column, stream);
    };
    const std::vector<Layer> layers = layers_of(chunk);
    if (kind == TaskKind::forward) {
        for (const Layer& layer : layers) {
            for (const std::uint32_t line : layer.lines) add(line, WorkloadLine::forward);
        }
        return range;
    }
    for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
        for (const std::uint32_t line : layer->recomputed) {
            if (kind != TaskKind::weight) add(line, WorkloadLine::forward);
        }
        for (auto line = layer->lines.rbegin(); line != layer->lines.rend(); ++line) {
            if (kind != TaskKind::weight) add(*line, WorkloadLine::input_gradient);
            if (kind != TaskKind::input) add(*line, WorkloadLine::weight_gradient);
        }
        if (kind != TaskKind::input) add_buckets(range, layer->parameters);
    }
    return range;
}

StepRange StageSteps::opening() {
    StepRange range = begin_range();
    for (std::size_t row = 0; row < layout_.prologue.size(); ++row)
        add_column(range, layout_.prologue[row], row, WorkloadLine::forward);
    return range;
}

StepRange StageSteps::loss() {
    StepRange range = begin_range();
    for (std::size_t row = training_.rows() - layout_.epilogue.size(); row < training_.rows(); ++row) {
        add_column(range, training_.row(row), row, WorkloadLine::forward);
    }
    return range;
}

StepRange StageSteps::closing() {
    StepRange range = begin_range();
    const GpuParameters held = parameters_held();
    const auto add = [&](std::size_t row) {
        WorkloadLine line = training_.row(row);
        Column& gradient = line.columns[WorkloadLine::weight_gradient];
        if (row < layout_.prologue.size() && is_bucketed(gradient)) gradient.operation.reset();
        if (row < layout_.prologue.size() && training_.layer_kinds) {
            // This is the optimiser's time, which goes by the parameters that it updates.
            Time& compute = line.columns[WorkloadLine::input_gradient].compute;
            const ParallelPlan& plan = training_.plan;
            compute = from_seconds(std::min(
                to_seconds(compute) * plan.optimized(held) / plan.optimized(block_parameters_), 1e3));
        }
        add_column(range, line, row, WorkloadLine::input_gradient);
        add_column(range, line, row, WorkloadLine::weight_gradient, slot::StreamKind::main,
                   share_of(held, gradient));
    };
    for (std::size_t back = 1; back <= layout_.epilogue.size(); ++back) add(training_.rows() - back);
    for (std::size_t row = layout_.prologue.size(); row-- > 0;) add(row);
    return range;
}

RankStep StageSteps::mirror() {
    const GpuParameters held = parameters_held();
    double bytes = 0;
    for (const WorkloadLine& line : layout_.prologue) {
        const Column& column = line.columns[WorkloadLine::weight_gradient];
        if (!is_reduction(column)) continue;
        const std::uint32_t sharers =
            column.group == Parallelism::dp_ep ? training_.plan.expert_dp() : training_.plan.dense_dp();
        bytes += share_of(held, column) * static_cast<double>(column.size.count()) /
                 (column.operation == Operation::reducescatter ? sharers : 1);
    }
    return {.call = role_.call_index(
                {Operation::allreduce, Bytes{std::llround(bytes)}, slot::mirror, Parallelism::dp})};
}

Time StageSteps::update() const {
    Time total{};
    for (const auto* lines : {&layout_.prologue, &layout_.block, &layout_.epilogue}) {
        for (const WorkloadLine& line : *lines) total += line.update;
    }
    return total;
}

PassTimes StageSteps::times() const {
    PassTimes total;
    for (const Layer& layer : layers_of(0)) {
        for (const std::uint32_t line : layer.lines) {
            const auto& columns = layout_.block[line].columns;
            total.forward += columns[WorkloadLine::forward].compute;
            total.input += columns[WorkloadLine::input_gradient].compute;
            total.weight += columns[WorkloadLine::weight_gradient].compute;
        }
        for (const std::uint32_t line : layer.recomputed)
            total.input += layout_.block[line].columns[WorkloadLine::forward].compute;
    }
    return total;
}

}  // namespace pcclab
