#include "workload/training/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "support/text.hpp"

namespace pcclab {
namespace {

using Lines = std::span<const WorkloadLine>;

auto is_named(std::string_view name) {
    return [name](const WorkloadLine& line) { return equal_ignoring_case(line.name, name); };
}

/// A layer starts at each line that is named like the first. Failing that, the header's count divides them.
std::vector<std::uint32_t> find_layers(Lines block, std::uint32_t declared) {
    const std::uint32_t first = is_named(embedding_line)(block[0]) && block.size() > 1 ? 1 : 0;
    auto end = static_cast<std::uint32_t>(block.size());
    while (end > first + 1 &&
           (is_named("final_column")(block[end - 1]) || is_named("embedding_norm")(block[end - 1])))
        --end;
    std::vector<std::uint32_t> starts;
    for (std::uint32_t line = first; line < end; ++line) {
        if (is_named(block[first].name)(block[line])) starts.push_back(line);
    }
    const bool names_tell = starts.size() == declared || (starts.size() > 1 && starts.size() < end - first);
    if (!names_tell && declared != 0 && (end - first) % declared == 0) {
        starts.clear();
        for (std::uint32_t line = first; line < end; line += (end - first) / declared) starts.push_back(line);
    }
    starts.push_back(end);
    return starts;
}

std::vector<std::uint32_t> layer_starts_of(const LayerKinds& kinds) {
    std::vector<std::uint32_t> starts{1};
    for (const std::uint32_t kind : kinds.block) starts.push_back(starts.back() + kinds.kinds[kind].lines);
    return starts;
}

/// AICB leaves a time from the line before in each embedding's weight gradient, so that one is not compared.
bool has_same_numbers(const WorkloadLine& line, const WorkloadLine& other) {
    auto columns = line.columns;
    if (is_named(embedding_line)(line))
        columns[WorkloadLine::weight_gradient].compute = other.columns[WorkloadLine::weight_gradient].compute;
    return columns == other.columns && line.update == other.update;
}

}  // namespace

/// Products past any number of GPUs are cut short, so that they cannot overflow.
std::uint64_t ParallelPlan::least_gpus() const {
    const auto product = [](std::uint64_t a, std::uint64_t b) {
        return std::min<std::uint64_t>(a * b, UINT32_MAX);
    };
    return product(std::min<std::uint64_t>(std::lcm(product(tp, cp), product(etp(), ep)), UINT32_MAX), pp);
}

std::string ParallelPlan::misfit() const {
    if (cp != 1 && gpus % (std::uint64_t{tp} * cp * pp) != 0)
        return fmt::format("TP {} x CP {} x PP {}", tp, cp, pp);
    if (etp() != tp && gpus % (std::uint64_t{tp} * pp) != 0) return fmt::format("TP {} x PP {}", tp, pp);
    return fmt::format("{}TP {} x PP {} x EP {}", etp() != tp ? "expert " : "", etp(), pp, ep);
}

bool TrainingWorkload::has_placeholder_times() const {
    return std::ranges::all_of(lines, [](const WorkloadLine& line) {
        return std::ranges::max(line.columns, {}, &WorkloadLine::Column::compute).compute <= 1ns;
    });
}

double TrainingWorkload::compute_s() const {
    double total = 0;
    for (const WorkloadLine& line : lines) {
        total += to_seconds(line.update);
        for (const WorkloadLine::Column& column : line.columns) total += to_seconds(column.compute);
    }
    return total;
}

std::optional<LayerLayout> LayerLayout::cut(const TrainingWorkload& workload) {
    const Lines all{workload.lines};
    const auto embeddings = static_cast<std::size_t>(std::ranges::count_if(all, is_named(embedding_line)));
    const auto first = embeddings == 0 ? all.begin() : std::ranges::find_if(all, is_named(embedding_line));
    const Lines blocks{first, std::find_if(first, all.end(), is_named("cross_entropy1"))};
    const std::size_t count = workload.microbatches != 0 ? workload.microbatches : embeddings;
    if (count == 0 || blocks.empty() || blocks.size() % count != 0 ||
        (embeddings != 0 && embeddings != count)) {
        return std::nullopt;
    }
    const Lines block = blocks.last(blocks.size() / count);
    std::size_t differing = 0;
    for (std::size_t line = 0; line < blocks.size(); ++line) {
        if (!is_named(block[line % block.size()].name)(blocks[line])) return std::nullopt;
        differing += std::size_t{!has_same_numbers(blocks[line], block[line % block.size()])};
    }
    if (differing != 0 && workload.plan.pp == 1 && !workload.layer_kinds) return std::nullopt;
    return LayerLayout{{all.begin(), first},
                       {block.begin(), block.end()},
                       {blocks.end(), all.end()},
                       workload.layer_kinds ? layer_starts_of(*workload.layer_kinds)
                                            : find_layers(block, workload.layers_per_stage),
                       static_cast<std::uint32_t>(count),
                       differing};
}

LayerLayout LayerLayout::flat(const TrainingWorkload& workload) {
    return {.block = workload.lines, .layer_starts = {0, static_cast<std::uint32_t>(workload.lines.size())}};
}

}  // namespace pcclab
