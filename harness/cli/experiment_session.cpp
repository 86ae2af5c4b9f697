#include "cli/experiment_session.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

std::unique_ptr<Launcher> launcher_for(const ExperimentOptions& options) {
    const auto at_once = static_cast<std::size_t>(options.jobs);
    if (options.place == "slurm") return slurm_launcher(at_once, options.sbatch);
    if (!options.sbatch.empty())
        throw InputError({"--sbatch"}, "the runs are not going to Slurm", "add --on slurm");
    return local_launcher(at_once);
}

}  // namespace

void add_experiment_options(const Command& command, ExperimentOptions& options) {
    add_scenario_options(command, options);
    command.option("--on", options.place, "PLACE", "Where the runs go")
        .one_of({"local", "slurm"})
        .show_default();
    command
        .option("-j,--jobs", options.jobs, "N",
                "Runs at a time; by default one for each core, or as Slurm sees fit")
        .within(1, 100'000);
    command.option("--sbatch", options.sbatch, "OPTION",
                   "An option for sbatch, as in --sbatch=--partition=cpu");
    add_metrics_options(command, options.metrics);
}

ExperimentSession::ExperimentSession(const ExperimentOptions& options, std::string kind,
                                     const std::string& scenario, const std::vector<std::string>& identity,
                                     std::size_t planned_runs, std::vector<std::string> figures)
    : options_(options),
      kind_(std::move(kind)),
      name_(scenario + '-' + kind_),
      planned_(planned_runs),
      figures_(std::move(figures)),
      server_(start_metrics(options.metrics)) {
    const auto waiting = [this](std::size_t active) {
        if (std::exchange(active_, active) != active) publish();
        // What was there already says nothing of the time that is left.
        const double done = static_cast<double>(made_) /
                            static_cast<double>(std::max(planned_, made_ + reused_ + 1) - reused_);
        if (bar_->is_due() && !progress_.second.empty()) bar_->draw(progress_.first, progress_.second);
        if (bar_->is_due()) bar_->draw(done, fmt::format("{} of {} runs", made_ + reused_, planned_));
    };
    std::unique_ptr<Launcher> launcher = launcher_for(options);
    catch_interrupts();
    experiment_.emplace(
        options.out.empty() ? default_experiment_folder(name_, identity) : fs::path{options.out}, kind_,
        std::move(launcher), Experiment::Listener{[this](const Trial& trial) { note(trial); }, waiting});
    publish();
}

void ExperimentSession::note(const Trial& trial) {
    ++(trial.reused ? reused_ : made_);
    failed_ += std::size_t{!trial.completed()};
    if (!trial.reused) cpu_s_ += number_at(trial.summary, "host.cpu_s").value_or(0);
    for (std::size_t i = 0; trial.completed() && i < std::min(figures_.size(), most_series_of_a_metric);
         ++i) {
        latest_[figures_[i]] = number_at(trial.summary, figures_[i]).value_or(NAN);
    }
    publish();
}

void ExperimentSession::set_metrics(std::vector<Metric> metrics) {
    more_metrics_ = std::move(metrics);
    publish();
}

void ExperimentSession::publish() {
    if (!server_) return;
    const auto plain = [](const char* name, const char* help, auto value) {
        return Metric{name, help, {{{}, static_cast<double>(value)}}};
    };
    std::vector<Metric> metrics{
        plain("pcclab_experiment_runs_planned", "The runs that a sweep has, or about how many a tuning will.",
              planned_),
        plain("pcclab_experiment_runs_active", "Runs that are under way or queued.", active_),
        plain("pcclab_experiment_runs_total", "Runs that have ended, or whose results were there already.",
              made_ + reused_),
        plain("pcclab_experiment_runs_reused_total", "Runs whose results were there already.", reused_),
        plain("pcclab_experiment_runs_failed_total", "Runs that were refused, faulted, stalled or were lost.",
              failed_),
        plain("pcclab_experiment_cpu_seconds_total", "The CPU time of the runs that were made.", cpu_s_),
        {"pcclab_experiment_latest_figure", "Figures of the summary of the last run to complete."}};
    for (const auto& [figure, value] : latest_)
        metrics.back().samples.push_back({{{"figure", figure}}, value});
    metrics.insert(metrics.end(), more_metrics_.begin(), more_metrics_.end());
    for (Metric& metric : metrics) {
        for (Metric::Sample& sample : metric.samples) sample.labels.emplace_back("experiment", name_);
    }
    server_->publish(metrics);
}

void ExperimentSession::finish(Json document, const std::string& csv, const std::string& page,
                               const std::string& text) {
    bar_.reset();
    if (!interrupted()) planned_ = made_ + reused_;
    publish();
    const fs::path& folder = experiment_->folder();
    document["completed"] = !interrupted();
    document["folder"] = folder.string();
    const std::string json = to_text(document);
    experiment_->write(kind_ + ".json", json);
    experiment_->write(kind_ + ".csv", csv);
    experiment_->write("report.html", page);
    experiment_->tidy();
    if (options_.json) {
        fmt::print("{}", json);
    } else {
        fmt::print("{}\nTable:  {}\nReport: {}\n", printable(text),
                   printable((folder / (kind_ + ".csv")).string()),
                   printable((folder / "report.html").string()));
    }
    std::fflush(stdout);
    if (reused_ != 0)
        say("note", fmt::format("{} of {} runs were not made again, since their results were there", reused_,
                                made_ + reused_));
    if (interrupted())
        say("interrupted", "the finished runs are kept, and the same command goes on from here");
}

}  // namespace pcclab
