#include "observe/explain/explain.hpp"

#include <fmt/core.h>

#include "backend/common/outcomes.hpp"
#include "backend/common/run_options.hpp"
#include "document/section.hpp"
#include "observe/explain/moment_probe.hpp"
#include "results/causes.hpp"
#include "results/cells.hpp"
#include "results/stored_run.hpp"
#include "results/summary.hpp"
#include "scenario/identity.hpp"
#include "scenario/load.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

StoredRun open_run(const fs::path& folder) {
    if (fs::exists(folder / "compare.json")) {
        std::vector<std::string> places;
        for (const ComparedRun& run : comparison_runs(folder))
            places.push_back((folder / run.place).lexically_normal());
        throw InputError({folder}, "this is a comparison of several runs",
                         "name the folder of one: " + printable(join(places, ", ")));
    }
    StoredRun run = StoredRun::load(folder);
    if (run.is_measured()) {
        throw InputError({folder}, "this run was on real NICs, so it cannot be repeated with probes",
                         "run its scenario.toml with --backend packet, and explain that result");
    }
    return run;
}

/// `known` may be `never`.
Time nearer_to(Time time, Time known, Time other) {
    return known == never || std::chrono::abs(other - time) < std::chrono::abs(known - time) ? other : known;
}

class Explainer {
public:
    explicit Explainer(const ExplainRequest& request)
        : request_(request),
          stored_(open_run(request.result)),
          scenario_(load_scenario({.file = request.result, .threads = request.threads})),
          identity_(run_identity(scenario_)),
          stored_time_(from_seconds(number_at(stored_.summary, "sim_time_s").value_or(0))) {
        if (!request.job.empty()) job_ = job_named(request.job, scenario_, {"--job"});
        if (!request.at.empty()) read_time();
        if (!request.flow.empty()) read_flow();
        // What was cut short by hand is repeated as far as it went.
        if (cells::text_at(stored_.summary, "ending") == "interrupted")
            scenario_.duration = scenario_.origin() + std::max(stored_time_, Time{1});
    }

    Explanation explain(const std::function<bool(Time, double)>& progress) {
        Json summary = stored_.summary;
        std::optional<RunRecord> record;
        if (needs_repeat()) {
            record = repeat(progress, at_ != never);
            // A flow that sent nothing after the checkpoint can be seen only from the start.
            if (repeated_from_ != never && !qps_.empty() && !moment_.qp) record = repeat(progress, false);
            if (record->ending.kind == fabric::Ending::Kind::interrupted) return {};
            summary = summarize(scenario_, *record);
        }
        const bool is_exact = is_as_stored(summary);
        if (!is_exact) {
            notes_.push_back(
                fmt::format("this build does not repeat the run exactly: the result took {} and the repeat "
                            "takes {}, so it is the repeat "
                            "that is explained; CHANGELOG.md lists the results that change",
                            cells::cell(stored_.summary, "sim_time_s", cells::seconds),
                            cells::cell(summary, "sim_time_s", cells::seconds)));
        }
        if (number_at(summary, "hybrid.packet_share").value_or(1) < 1)
            notes_.emplace_back(
                "the hybrid back end skipped a part of this run, which is taken to have gone as its packets "
                "did");
        Json document{{"name", summary["name"]},
                      {"backend", summary["backend"]},
                      {"repeated", record.has_value()},
                      {"exact", is_exact},
                      {"ending", stored_.summary.value("ending", Json())},
                      {"message", summary.value("message", Json())},
                      {"jobs", jobs_of(summary)}};
        if (repeated_from_ != never) {
            document["repeated_from_us"] = time_us(repeated_from_);
            notes_.push_back(
                fmt::format("the run is repeated from its checkpoint at {}. A flow's marks, CNPs and changes "
                            "of rate count "
                            "from there, and earlier causes have the run's own, fewer samples",
                            rounded_text(repeated_from_ - scenario_.origin())));
        }
        if (at_ != never) check_moment_was_run(*record);
        if (!qps_.empty()) document["flow"] = flow_json(*record);
        if (at_ != never) document["pauses"] = pauses_json(*record);
        return {std::move(document), std::move(notes_)};
    }

private:
    void read_time() {
        const Origin origin{"--at"};
        const auto time = Section::read<Time>(Value{request_.at, origin}, "the time", {});
        if (time > stored_time_) {
            throw InputError(origin, fmt::format("the run was over before {}", rounded_text(time)),
                             fmt::format("the nearest time is its end, {}", exact_text(stored_time_)));
        }
        if (!scenario_.backend->simulates_packets) {
            throw InputError(origin,
                             "the flow back end has no queues, pauses or firmware to show at a moment",
                             "leave it out, or run the scenario with --backend packet");
        }
        at_ = scenario_.origin() + std::max(time, Time{2});
    }

    /// The flows that a scenario plots are those whose delays a run keeps.
    void read_flow() {
        const Origin origin{"--flow " + printable(request_.flow)};
        FlowSelection selection{std::array{request_.flow}, scenario_, origin};
        if (job_) selection.keep_to_job(*job_);
        if (selection.choices().front().tag && !scenario_.backend->simulates_packets)
            throw InputError(origin, "the flow back end runs no firmware, so its flows have no tags",
                             "write SRC:DST");
        if (auto narrowed = narrow_by_result(scenario_, selection, request_.result, at_)) {
            selection = std::move(narrowed->likeliest);
            matches_ = narrowed->matches;
        }
        qps_ = find_asked_qps(scenario_, selection, origin);
        scenario_.plot = std::make_shared<const PlotChoice>(PlotChoice{selection});
    }

    /// An ordinary run on packets has taken few samples, and the flow back end takes none.
    bool needs_repeat() const {
        return scenario_.backend->simulates_packets || !qps_.empty() ||
               find_path(stored_.summary, "jobs.0.causes") == nullptr;
    }

    /// A checkpoint just before the moment would leave nothing to show of what led up to it.
    std::optional<Checkpoint> checkpoint_before_moment() {
        constexpr Time least_lead = 200us;
        CheckpointFiles files = checkpoints_in(fs::path{request_.result} / checkpoints_name);
        std::optional<Checkpoint> found = latest_checkpoint(
            files, identity_, at_ - least_lead, [&](const std::string& note) { notes_.push_back(note); });
        if (found) repeated_from_ = found->time;
        return found;
    }

    RunRecord repeat(const std::function<bool(Time, double)>& progress, bool may_skip) {
        repeated_from_ = never;
        RunOptions options{.progress = progress, .samples_closely = true};
        if (may_skip) options.checkpoints.start = [this] { return checkpoint_before_moment(); };
        if (!qps_.empty() || at_ != never) {
            options.instruments.emplace_back([&](Deployment& deployment) {
                return std::make_unique<MomentProbe>(deployment, qps_, at_, moment_);
            });
        }
        return scenario_.backend->run(scenario_, options);
    }

    bool is_as_stored(const Json& summary) const {
        const auto is_same = [&](const std::string& path) {
            return number_at(summary, path) == number_at(stored_.summary, path);
        };
        if (cells::text_at(stored_.summary, "ending") == "interrupted") return true;
        // The moment at which a stall is noticed may depend on the samples, and what was sent before it does
        // not.
        if (number_at(stored_.summary, "completed") != 1)
            return summary["ending"] == stored_.summary.value("ending", Json()) && is_same("packets.data") &&
                   is_same("packets.timeouts");
        for (std::size_t job = 0; job < scenario_.jobs.size(); ++job) {
            if (!is_same(fmt::format("jobs.{}.time_s", job))) return false;
        }
        return is_same("sim_time_s") && is_same("packets.data");
    }

    Json jobs_of(const Json& summary) const {
        Json jobs = Json::array();
        std::uint32_t index = 0;
        for (const Json& job : cells::list_at(summary, "jobs")) {
            if (job_.value_or(index) == index) {
                Json& entry = jobs.emplace_back(Json::object());
                for (const char* key : {"name", "time_s", "bound_s", "bound_by", "causes"})
                    entry[key] = job.value(key, Json());
                if (job.contains("requests")) entry["requests"] = job["requests"];
            }
            ++index;
        }
        return jobs;
    }

    bool is_asked(const FlowRecord& flow) const {
        return std::ranges::any_of(qps_, [&](const AskedQp& qp) { return qp.is(flow); });
    }

    [[noreturn]] void refuse_flow_not_begun(const RunRecord& record) const {
        Time first = never;
        for (const FlowRecord& flow : record.flows) {
            if (is_asked(flow)) first = std::min(first, flow.start);
        }
        if (first == never)
            throw InputError({"--flow"}, "the run ended before that flow began",
                             "flows.csv lists those that did");
        throw InputError({"--at"}, "that flow had not begun by then",
                         fmt::format("the nearest time is just after its start, {}",
                                     exact_text(round_up(first - scenario_.origin() + Time{1us}, 1us))));
    }

    Json flow_json(const RunRecord& record) {
        const auto is_meant = [&](const FlowRecord& flow) {
            if (moment_.qp) return qps_[*moment_.qp].is(flow);
            return flow.start < at_ && is_asked(flow);
        };
        const auto explained = std::ranges::find_if(
            record.delays.flows, [&](const FlowDelays& one) { return is_meant(record.flows[one.index]); });
        const bool has_delays = explained != record.delays.flows.end();
        const auto flow = has_delays ? record.flows.begin() + static_cast<std::ptrdiff_t>(explained->index)
                                     : std::ranges::find_if(record.flows, is_meant);
        if (flow == record.flows.end()) refuse_flow_not_begun(record);
        const AskedQp& qp = *std::ranges::find_if(qps_, [&](const AskedQp& one) { return one.is(*flow); });

        Json path = Json::array();
        for (const fabric::PortId port : flow->path)
            path.push_back({{"port", scenario_.wiring->name_of(port)}});
        Json json{
            {"name", flow_name(scenario_, qp.connection, qp.qp)},
            {"job", scenario_.jobs[flow->job]->header().name},
            {"src", flow->from},
            {"dst", flow->to},
            {"tag", flow->tag ? Json(tag_text(*flow->tag)) : Json()},
            {"matches", matches_.value_or(record.delays.flows_chosen)},
            {"start_us", time_us(flow->start)},
            {"finish_us", time_us(flow->finish)},
            {"at_us", time_us(at_)},
            {"causes", has_delays ? causes_json(scenario_, flow->job, explained->delays) : Json::array()},
            {"path", path}};
        json.update(moment_.chain);
        if (scenario_.fabric.switches.moves_qps())
            notes_.emplace_back(
                "the switches move a QP's packets among paths, and the path shown is one of them");
        return json;
    }

    /// A span that the hybrid back end skipped has empty links, which would pass for an idle fabric.
    void check_moment_was_run(const RunRecord& record) {
        constexpr float some_percent = 10;
        constexpr float most_percent = 90;
        const Series& series = record.series;
        const auto panel = std::ranges::find(series.panels, "packet_share", &Panel::id);
        const auto interval =
            static_cast<std::size_t>(std::ranges::lower_bound(series.times, at_) - series.times.begin());
        if (panel == series.panels.end() || interval == series.times.size()) return;
        const std::vector<float>& shares = panel->lines[0].values;
        if (!(shares[interval] < most_percent)) return;
        if (shares[interval] >= some_percent) {
            notes_.emplace_back("some of the traffic at that time was skipped, and its links show as idle");
            return;
        }
        Time nearest = never;
        for (std::size_t other = 0; other < shares.size(); ++other) {
            if (shares[other] >= most_percent)
                nearest = nearer_to(at_, nearest, series.times[other] - Time{1ns});
        }
        throw InputError({"--at"}, "the hybrid back end skipped the traffic at that time",
                         nearest == never ? "run the scenario with --backend packet"
                                          : fmt::format("the nearest time on packets is {}",
                                                        exact_text(nearest - scenario_.origin())));
    }

    Json time_us(Time time) const {
        return time == never ? Json() : Json(to_microseconds(time - scenario_.origin()));
    }

    Json pauses_json(const RunRecord& record) const {
        Time nearest = never;
        for (const PortRecord& port : record.ports) {
            for (const auto& [time, paused] : port.pause_log) {
                if (paused) nearest = nearer_to(at_, nearest, time);
            }
        }
        return {
            {"at_us", time_us(at_)}, {"trees", moment_.pause_trees}, {"nearest_pause_us", time_us(nearest)}};
    }

    const ExplainRequest& request_;
    StoredRun stored_;
    Scenario scenario_;
    std::string identity_;
    Time stored_time_;
    Time repeated_from_ = never;
    std::optional<std::uint32_t> job_;
    Time at_ = never;
    std::vector<AskedQp> qps_;
    std::optional<std::size_t> matches_;
    Moment moment_;
    std::vector<std::string> notes_;
};

}  // namespace

Explanation explain_result(const ExplainRequest& request, const std::function<bool(Time, double)>& progress) {
    return Explainer{request}.explain(progress);
}

}  // namespace pcclab
