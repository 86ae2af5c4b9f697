#include "devtools/replay/replay_comparison.hpp"

#include <cassert>
#include <deque>
#include <nlohmann/json.hpp>

#include "devtools/field_watcher.hpp"
#include "devtools/gdb/debugger.hpp"
#include "devtools/replay/replay_nic.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct RunningBuild {
    const FirmwareBuild& build;
    ReplayNic replay_nic;
    std::vector<cores::Field> watched;
    std::size_t log_entries_reported = 0;
};

class ReplayComparison {
public:
    ReplayComparison(const ReplayRequest& request, const ReplayListener& listener)
        : request_(request),
          listener_(listener),
          setup_(request.recording.setup),
          filter_(request.debug.filter) {
        filter_.choose_flows(request.debug.flows);
        for (const FirmwareBuild& build : request.builds) {
            builds_.push_back({build, ReplayNic{build.image, setup_, request.path},
                               find_fields(build.image, setup_.slot, request.debug.watch)});
        }
        if (request.debug.uses_gdb()) {
            debugger_
                .emplace(request.debug.gdb_port, filter_, std::set{request.builds.back().image.get()},
                         listener.gdb_waits)
                .attach_to(builds_.back().replay_nic.nic());
        }
        report_.sources = {builds_.size() == 1 ? "the recording" : request.builds[0].name,
                           request.builds.back().name};
    }

    ReplayReport run() {
        for (const ReplayStep& step : request_.recording.steps) {
            play(step);
            if (!report_.passed()) break;
        }
        if (debugger_) debugger_->finish(false);
        for (const RunningBuild& running : builds_) {
            std::ranges::copy(cores::warning_texts(running.replay_nic.warnings()),
                              std::back_inserter(report_.warnings));
        }
        std::ranges::copy(filter_.unmatched(), std::back_inserter(report_.warnings));
        return std::move(report_);
    }

private:
    void play(const ReplayStep& step) {
        std::vector<std::optional<cores::CcResult>> results;
        const auto* handle = std::get_if<step::HandleEvent>(&step.action);
        if (handle != nullptr && builds_.size() == 1) results.push_back(handle->result);
        for (RunningBuild& running : builds_) {
            const ReplayNic::StepResult played = play_on(running, step);
            results.push_back(played.result);
            if (handle != nullptr) report_event(running, *handle, played);
            if (played.starved)
                report_.starvations.push_back({step.line, answer_of(running.build.name, played.result, 0)});
        }
        if (handle == nullptr) return;
        ++report_.events;
        if (builds_.size() == 1 && !handle->result) return;
        ++report_.compared;
        if (results[0] == results[1]) return;
        const cores::Event& event = handle->event;
        report_.difference = {step.line,
                              event_text(*handle),
                              {answer_of(report_.sources[0], results[0], event.port),
                               answer_of(report_.sources[1], results[1], event.port)},
                              context_table(event.flow_tag)};
    }

    ReplayNic::StepResult play_on(RunningBuild& running, const ReplayStep& step) const {
        if (request_.skips_unknown_names && !running.replay_nic.knows(step)) {
            listener_.skipped({request_.path, step.line}, running.build.name);
            return {};
        }
        ReplayNic::StepResult played = running.replay_nic.play(step);
        const auto& log = running.replay_nic.nic().log().entries;
        while (running.log_entries_reported < log.size())
            listener_.logged(log[running.log_entries_reported++].text);
        return played;
    }

    void report_event(RunningBuild& running, const step::HandleEvent& handle,
                      const ReplayNic::StepResult& played) const {
        const bool is_wanted = request_.reports_events || !running.watched.empty();
        if (!is_wanted || !played.result || !filter_.matches(running.replay_nic.nic(), handle.event)) return;
        ReplayedEvent event{running.build.name, event_text(handle), *played.result, played.work.cycles};
        for (const cores::Field& field : running.watched) {
            event.watched.emplace_back(field.name,
                                       field.read(running.replay_nic.memory_of(handle.event.flow_tag)));
        }
        listener_.replayed(event);
    }

    std::string event_text(step::HandleEvent handle) const {
        handle.result.reset();
        return line_of({handle}, setup_);
    }

    ReplayAnswer answer_of(const std::string& source, const std::optional<cores::CcResult>& result,
                           std::size_t port) const {
        return {source, result, result_text(result, setup_.ports[port])};
    }

    /// A field that only one build has still gets its row.
    Table context_table(std::uint32_t flow_tag) {
        Table table{{{"context afterwards"}}};
        for (RunningBuild& running : builds_) {
            table.rows[0].push_back(running.build.name);
            for (const cores::Field& field : cores::Variables{running.build.image, setup_.slot}.context()) {
                auto row =
                    std::ranges::find(table.rows, field.name, [](const auto& cells) { return cells[0]; });
                if (row == table.rows.end()) row = table.rows.insert(row, {field.name});
                row->resize(table.rows[0].size() - 1, "-");
                row->push_back(std::to_string(field.read(running.replay_nic.memory_of(flow_tag))));
                if (row->size() == 3 && (*row)[1] != (*row)[2]) row->emplace_back("differs");
            }
        }
        return table;
    }

    const ReplayRequest& request_;
    const ReplayListener& listener_;
    const NicSetup& setup_;
    HandlerFilter filter_;
    std::deque<RunningBuild> builds_;
    std::optional<Debugger> debugger_;
    ReplayReport report_;
};

void add_window_and_paths(Json& answer, const cores::CcResult& result) {
    if (result.has_window) answer["window"] = result.window;
    for (const std::uint8_t path : result.chosen_paths()) answer["paths"].push_back(path);
}

}  // namespace

ReplayRequest load_replay(
    const std::string& path, const std::vector<std::string>& sources,
    const std::function<std::shared_ptr<const cores::Image>(const std::string&)>& build) {
    ReplayRequest request{.recording = Recording::read(path), .path = path};
    const Recording& recording = request.recording;
    if (sources.empty())
        request.builds.push_back({printable(recording.firmware), build(recording.firmware_beside(path))});
    for (const std::string& source : sources) request.builds.push_back({printable(source), build(source)});
    // A build other than the recorded one may lack a parameter or a global.
    request.skips_unknown_names = !recording.firmware.empty() && !sources.empty();
    return request;
}

ReplayReport compare_replay(const ReplayRequest& request, const ReplayListener& listener) {
    assert((request.builds.size() == 1 || request.builds.size() == 2) && "a replay has one build or two");
    return ReplayComparison{request, listener}.run();
}

Json replay_json(const ReplayReport& report, std::span<const ReplayedEvent> events) {
    Json document{{"events", report.events},
                  {"compared", report.compared},
                  {"difference", nullptr},
                  {"starved", !report.starvations.empty()},
                  {"warnings", report.warnings}};
    if (report.difference) {
        Json& difference = document["difference"];
        difference = {
            {"index", report.events}, {"line", report.difference->line}, {"event", report.difference->event}};
        for (const ReplayAnswer& answer : report.difference->answers) {
            difference["answers"].push_back({{"of", answer.source},
                                             {"rate", answer.result ? Json(answer.result->rate) : Json()},
                                             {"probe", answer.result && answer.result->wants_probe}});
            if (answer.result) add_window_and_paths(difference["answers"].back(), *answer.result);
        }
    }
    for (const ReplayedEvent& event : events) {
        Json entry{{"firmware", event.build},
                   {"event", event.event},
                   {"rate", event.result.rate},
                   {"probe", event.result.wants_probe},
                   {"cycles", event.cycles}};
        add_window_and_paths(entry, event.result);
        for (const auto& [name, value] : event.watched) entry["watch"][name] = value;
        document["steps"].push_back(std::move(entry));
    }
    return document;
}

}  // namespace pcclab
