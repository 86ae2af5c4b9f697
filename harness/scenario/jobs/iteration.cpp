#include "scenario/jobs/iteration.hpp"

#include <algorithm>
#include <numeric>

#include "support/text.hpp"

namespace pcclab {

IterationSplit::IterationSplit(const ProgramLog& log, Time whole) {
    const auto ranks = static_cast<double>(log.splits().size());
    for (const ProgramLog::Split& split : log.splits()) {
        compute += to_seconds(split.compute) / ranks;
        late += to_seconds(split.late) / ranks;
        for (std::size_t i = 0; i < exposed.size(); ++i) exposed[i] += to_seconds(split.exposed[i]) / ranks;
        bubble += to_seconds(whole - std::accumulate(split.exposed.begin(), split.exposed.end(),
                                                     split.compute + split.late)) /
                  ranks;
    }
}

double IterationSplit::exposed_by_class(Parallelism kind) const {
    double total = 0;
    for (const auto& row : parallelism_names)
        total += class_of(row.value) == kind ? exposed[index_of(row.value)] : 0;
    return total;
}

std::vector<ProgramLog::Cell> line_cells(const ProgramLog& log) {
    std::vector<ProgramLog::Cell> cells = log.watched().front().cells;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        if (cells[i].compute == Time{} && cells[i].collective == nullptr)
            cells[i] = log.watched().back().cells[i];
    }
    return cells;
}

SimAiEstimate::SimAiEstimate(const TrainingConfig& training, const ProgramLog& log,
                             std::uint32_t iterations) {
    const PipelineFormula& formula = training.formula;
    const auto kept = [&](Parallelism kind) { return 1 - formula.overlap.at(class_of(kind)); };
    const std::vector<ProgramLog::Cell> cells = line_cells(log);
    double blocking = 0;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        const ProgramLog::Cell& cell = cells[i];
        compute += to_seconds(cell.compute);
        if (cell.collective != nullptr) {
            exposed[index_of(cell.collective->parallelism)] +=
                to_seconds(cell.communication) * kept(cell.collective->parallelism);
        }
        if (equal_ignoring_case(training.row(i / WorkloadLine::column_count).name, embedding_line)) continue;
        blocking += to_seconds(cell.compute + (i % WorkloadLine::column_count == WorkloadLine::weight_gradient
                                                   ? Time{}
                                                   : cell.communication));
    }
    if (formula.stages == 1) return;
    const double passes = 1.0 * formula.virtual_stages * formula.microbatches;
    bubble = blocking * (formula.stages - 1) / passes;
    exposed[index_of(Parallelism::pp)] =
        2 * passes * iterations * to_seconds(formula.send) * kept(Parallelism::pp);
}

double SimAiEstimate::total() const {
    return std::accumulate(exposed.begin(), exposed.end(), compute + bubble);
}

}  // namespace pcclab
