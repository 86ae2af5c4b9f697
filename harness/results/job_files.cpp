#include "results/job_files.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "results/data_files.hpp"
#include "results/iteration.hpp"
#include "results/job_summary.hpp"
#include "workload/training/training_job.hpp"

namespace pcclab {
namespace {

using Cell = ProgramLog::Cell;

std::string collectives_rows(const Job& job, const ProgramLog& log) {
    std::string text;
    for (const Json& kind : collective_kinds(log, job.header().start)) {
        text += csv_text(job.header().name);
        const Json cells = kind.flatten();
        for (const Json& value : cells) {
            text += ',' + (value.is_string()
                               ? value.get<std::string>()
                               : (value.is_number_float() ? fmt::format("{:.3f}", value.get<double>())
                                                          : value.dump()));
        }
        text += '\n';
    }
    return text;
}

/// Of the run, or in formula mode of the estimate. Waiting for late ranks counts as bubble.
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
    for (const Parallelism kind : {dp, dp_ep, tp, ep, pp})
        text += cell(parts.exposed[static_cast<std::size_t>(kind)]);
    const double exposed = parts.total() - parts.compute - parts.bubble;
    return text + cell(parts.bubble) + cell(parts.compute) + cell(exposed) +
           fmt::format(", {:.0f}\n", parts.total() * 1e6);
}

/// Microseconds and GiB/s, with the columns in SimAI's order: forward, weight gradient, input gradient.
std::string line_cells_text(std::span<const Cell, 3> cells, bool is_sum) {
    const std::array ordered{cells[WorkloadLine::forward], cells[WorkloadLine::weight_gradient],
                             cells[WorkloadLine::input_gradient]};
    std::string text;
    for (const auto member : {&Cell::compute, &Cell::exposed}) {
        for (const Cell& cell : ordered) text += fmt::format(",{:.6f}", to_microseconds(cell.*member));
    }
    for (const Cell& cell : ordered) {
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
    const std::vector<Cell> cells = line_cells(*outcome.log);
    std::array<Cell, 3> sums{};
    Cell all;
    for (std::size_t row = 0; row < job.training().rows(); ++row) {
        const std::span<const Cell, 3> own{&cells[3 * row], 3};
        text += fmt::format("{},{}{},{:.6f}\n", csv_text(job.training().row(row).name), name,
                            line_cells_text(own, false), finish);
        for (std::size_t column = 0; column < 3; ++column) {
            for (Cell* sum : {&sums[column], &all}) {
                sum->compute += own[column].compute;
                sum->exposed += own[column].exposed;
                sum->communication += own[column].communication;
            }
        }
    }
    return text +
           fmt::format("SUM,{}{},NONE\ntotal exposed comm,{:.6f},total comp,{:.6f},total time,{:.6f}\n", name,
                       line_cells_text(sums, true), to_microseconds(all.exposed),
                       to_microseconds(all.compute), finish);
}

}  // namespace

std::map<std::string, std::string> job_files(const Scenario& scenario, const RunRecord& record) {
    std::map<std::string, std::string> files;
    std::string rows;
    for (const auto& job : scenario.jobs) {
        const JobOutcome& outcome = record.jobs[job->header().index];
        if (!outcome.log) continue;
        rows += collectives_rows(*job, *outcome.log);
        const auto* training = dynamic_cast<const TrainingJob*>(job.get());
        if (training == nullptr || outcome.finish == never) continue;
        files[files.empty() ? "EndToEnd.csv" : fmt::format("EndToEnd-{}.csv", job->header().index)] =
            end_to_end_csv(*training, outcome);
    }
    if (!rows.empty()) {
        files["collectives.csv"] =
            "job,class,operation,size_bytes,ranks,algorithm,protocol,channels,count,p50_us,p99_us,max_us,"
            "slowest_start_us,slowest_src,slowest_dst\n" +
            rows;
    }
    if (std::string timeline = timeline_json(scenario, record); !timeline.empty())
        files["timeline.json"] = std::move(timeline);
    return files;
}

}  // namespace pcclab
