#include "cli/experiment_session.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

void pass_on(const std::string& text) {
    std::fputs((text + '\n').c_str(), stderr);
}

void draw_runs(ProgressBar& bar, const Experiment& experiment) {
    if (!bar.is_due()) return;
    const RunCounts& counts = experiment.counts();
    bar.draw(experiment.share_done(), fmt::format("{} of {} runs", counts.ended(), counts.planned));
}

void say_reused(const RunCounts& counts) {
    if (counts.reused == 0) return;
    say("note", fmt::format("{} of {} runs were not made again, since their results were there",
                            counts.reused, counts.ended()));
}

}  // namespace

void add_launch_options(const Command& command, LaunchOptions& options) {
    command.option("--on", options.place, "PLACE", "Where the runs go")
        .one_of({"local", "slurm"})
        .show_default();
    command
        .option("-j,--jobs", options.jobs, "N",
                "Runs at a time; by default one for each core, or as Slurm sees fit")
        .within(1, 100'000);
    command.option("--sbatch", options.sbatch, "OPTION",
                   "An option for sbatch, as in --sbatch=--partition=cpu");
}

void add_experiment_options(const Command& command, ExperimentOptions& options) {
    add_scenario_options(command, options);
    add_launch_options(command, options);
    add_metrics_options(command, options.metrics);
}

ExperimentSession::ExperimentSession(const ExperimentOptions& options, const std::string& kind,
                                     const std::string& scenario, const std::vector<std::string>& identity,
                                     std::size_t planned_runs, std::vector<std::string> figures)
    : options_(options),
      metrics_(scenario + '-' + kind, std::move(figures)),
      server_(start_metrics(options.metrics)) {
    const auto ended = [this](const ExperimentRun& run) {
        metrics_.add(run);
        publish();
    };
    std::unique_ptr<Launcher> launcher = make_launcher(options);
    catch_interrupts();
    experiment_.emplace(ExperimentFolder::open({kind, options.out, scenario + '-' + kind, identity}),
                        std::move(launcher), planned_runs,
                        Experiment::Listener{ended, [this] { show_progress(); }, pass_on});
    publish();
}

void ExperimentSession::show_progress() {
    if (published_active_ != experiment_->counts().active) publish();
    if (bar_->is_due() && !progress_.second.empty()) bar_->draw(progress_.first, progress_.second);
    draw_runs(*bar_, *experiment_);
}

void ExperimentSession::set_metrics(std::vector<PrometheusMetric> metrics) {
    metrics_.set_extra(std::move(metrics));
    publish();
}

void ExperimentSession::publish() {
    published_active_ = experiment_->counts().active;
    if (server_) server_->publish(metrics_.current(experiment_->counts()));
}

void ExperimentSession::finish(Json document, const std::string& csv, const std::string& page,
                               const std::string& text) {
    bar_.reset();
    const auto [json, table, report] = experiment_->finish(std::move(document), csv, page);
    publish();
    if (options_.json) {
        fmt::print("{}", json);
    } else {
        fmt::print("{}\nTable:  {}\nReport: {}\n", printable(text), printable(table.string()),
                   printable(report.string()));
    }
    std::fflush(stdout);
    say_reused(experiment_->counts());
    if (interrupted())
        say("interrupted", "the finished runs are kept, and the same command goes on from here");
}

void run_temporary_experiment(const LaunchOptions& options, const TemporaryExperiment& plan,
                              const std::function<bool(Experiment&)>& work) {
    std::unique_ptr<Launcher> launcher = make_launcher(options);
    catch_interrupts();
    std::optional<ProgressBar> bar{std::in_place};
    Experiment experiment{ExperimentFolder::open_temporary({plan.kind, plan.out, plan.kind, plan.identity}),
                          std::move(launcher),
                          plan.planned_runs,
                          {.waiting = [&] { draw_runs(*bar, experiment); }, .say = pass_on}};
    const auto finish = [&](bool is_done) {
        bar.reset();
        if (experiment.is_resumed()) say_reused(experiment.counts());
        if (!experiment.finish_temporary(is_done)) return;
        say("note", fmt::format("the finished runs are kept in {}, and the same command goes on from them",
                                experiment.folder().string()));
    };
    bool is_done = false;
    try {
        is_done = work(experiment);
    } catch (const std::exception&) {
        finish(false);
        throw;
    }
    finish(is_done);
}

}  // namespace pcclab
