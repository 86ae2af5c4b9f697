#include "scenario/jobs/training_job.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "formats/text/csv.hpp"
#include "scenario/jobs/iteration.hpp"
#include "scenario/jobs/timeline.hpp"
#include "workload/training/training_program.hpp"

namespace pcclab {
namespace {

using LineCell = ProgramLog::Cell;
constexpr std::size_t line_columns = WorkloadLine::column_count;

/// Returns the two rows of totals, from the run, or in formula mode from the estimate. Waiting for late ranks
/// counts as bubble, and context parallelism as TP.
std::string totals_rows(const TrainingJob& job, const JobOutcome& outcome) {
    const IterationSplit split{*outcome.log, outcome.finish - job.header().start};
    SimAiEstimate parts{job.training(), *outcome.log, job.program().iterations()};
    if (!job.training().formula.is_result) {
        parts.compute = split.compute;
        parts.exposed = split.exposed;
        parts.bubble = split.bubble + split.late;
    }
    const auto cell = [&](double seconds) {
        return fmt::format(", {:.0f} ({:.2f}%)", seconds * 1e6,
                           parts.total() == 0 ? 0 : 100 * seconds / parts.total());
    };
    std::string text =
        "File name, Expose DP comm, Expose DP_EP comm, Expose TP comm, Expose_EP_comm, Expose_PP_comm, "
        "bubble time, "
        "total comp, total exposed comm, Total time\n" +
        csv_text(job.header().name);
    using enum Parallelism;
    parts.exposed[index_of(tp)] +=
        std::exchange(parts.exposed[index_of(etp)], 0) + std::exchange(parts.exposed[index_of(cp)], 0);
    for (const Parallelism kind : {dp, dp_ep, tp, ep, pp}) text += cell(parts.exposed[index_of(kind)]);
    const double exposed = parts.total() - parts.compute - parts.bubble;
    return text + cell(parts.bubble) + cell(parts.compute) + cell(exposed) +
           fmt::format(", {:.0f}\n", parts.total() * 1e6);
}

/// Returns a line's cells in microseconds and GiB/s, in SimAI's order: forward, weight gradient, input
/// gradient.
std::string line_cells_text(std::span<const LineCell, line_columns> cells, bool is_sum) {
    const std::array ordered{cells[WorkloadLine::forward], cells[WorkloadLine::weight_gradient],
                             cells[WorkloadLine::input_gradient]};
    std::string text;
    for (const auto member : {&LineCell::compute, &LineCell::exposed}) {
        for (const LineCell& cell : ordered) text += fmt::format(",{:.6f}", to_microseconds(cell.*member));
    }
    for (const LineCell& cell : ordered) {
        text += fmt::format(",{:.6f}", to_microseconds(cell.communication));
        if (cell.collective == nullptr) {
            text += is_sum ? ",NONE,NONE" : ",-nan,0.000000";
            continue;
        }
        const double algbw = cell.bytes.bits() / 8 / 0x1p30 / to_seconds(cell.communication);
        text += fmt::format(",{:.6f},{:.6f}", algbw,
                            algbw * bus_factor(cell.collective->operation, cell.collective->group->size()));
    }
    return text;
}

std::string end_to_end_csv(const TrainingJob& job, const JobOutcome& outcome) {
    const std::string name = csv_text(job.header().name);
    const double finish = to_microseconds(outcome.finish - job.header().start);
    std::string text =
        totals_rows(job, outcome) + "layer_name," + name +
        ",fwd compute,wg compute,ig compute,fwd exposed comm,wg exposed comm,ig exposed comm,fwd total comm,"
        "algbw,busbw,wg total comm,algbw,busbw,ig total comm,algbw,busbw,workload finished at\n";
    const std::vector<LineCell> cells = line_cells(*outcome.log);
    std::array<LineCell, line_columns> sums{};
    LineCell all;
    for (std::size_t row = 0; row < job.training().rows(); ++row) {
        const std::span<const LineCell, line_columns> own{&cells[line_columns * row], line_columns};
        text += fmt::format("{},{}{},{:.6f}\n", csv_text(job.training().row(row).name), name,
                            line_cells_text(own, false), finish);
        for (std::size_t column = 0; column < line_columns; ++column) {
            sums[column] += own[column];
            all += own[column];
        }
    }
    return text +
           fmt::format("SUM,{}{},NONE\ntotal exposed comm,{:.6f},total comp,{:.6f},total time,{:.6f}\n", name,
                       line_cells_text(sums, true), to_microseconds(all.exposed),
                       to_microseconds(all.compute), finish);
}

}  // namespace

TrainingJob::TrainingJob(JobHeader header, Program program, const std::vector<HostId>& hosts,
                         TrainingConfig training)
    : ProgramJob(std::move(header), program_of(training, std::move(program), hosts)),
      training_(std::move(training)) {}

void TrainingJob::add_figures(Json& summary, const JobOutcome& outcome) const {
    add_iteration_figures(summary, outcome);
    add_plan_figures(summary, outcome);
    add_collective_figures(summary, outcome);
}

void TrainingJob::add_plan_figures(Json& summary, const JobOutcome& outcome) const {
    const ParallelPlan& plan = training_.plan;
    const bool by_formula = training_.formula.is_result;
    summary["plan"] = {{"gpus", plan.gpus},
                       {"tp", plan.tp},
                       {"pp", plan.pp},
                       {"dp", plan.dp()},
                       {"ep", plan.ep},
                       {"cp", plan.cp},
                       {"expert_tp", plan.etp()},
                       {"microbatches", training_.formula.microbatches},
                       {"schedule", by_formula ? "formula" : name_of(training_.pipeline.schedule)}};
    summary["simulated_s"] = summary["time_s"];
    summary["formula"] = {{"time_s", nullptr}, {"bubble_s", nullptr}, {"pp_s", nullptr}};
    if (!outcome.log || outcome.finish == never) return;
    const SimAiEstimate estimate{training_, *outcome.log, program().iterations()};
    summary["formula"] = {{"time_s", estimate.total()},
                          {"bubble_s", estimate.bubble},
                          {"pp_s", estimate.exposed[index_of(Parallelism::pp)]}};
    if (!by_formula) return;
    summary["time_s"] = estimate.total();
    summary["bubble_s"] = estimate.bubble;
}

std::map<std::string, std::string> TrainingJob::files(const JobOutcome& outcome) const {
    if (!outcome.log || outcome.finish == never) return {};
    return {{"EndToEnd.csv", end_to_end_csv(*this, outcome)}};
}

void TrainingJob::add_chart(Json& series, const JobOutcome& outcome, Time origin) const {
    if (outcome.log) series["pipelines"].push_back(pipeline_chart(*this, *outcome.log, origin));
}

}  // namespace pcclab
