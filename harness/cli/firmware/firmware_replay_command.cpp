#include <fmt/core.h>

#include <deque>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/firmware/firmware_tools.hpp"
#include "cli/firmware_debug_options.hpp"
#include "devtools/debugger.hpp"
#include "devtools/player.hpp"
#include "devtools/session.hpp"
#include "devtools/watcher.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct ReplayOptions : ScenarioOptions {
    std::string file;
    std::vector<std::string> firmware;
    bool print = false;
    DebugOptions debug;
};

struct Build {
    std::string name;
    std::shared_ptr<const cores::Image> image;
    Player player;
    std::vector<cores::Field> watched;
    std::size_t log_shown = 0;
};

class Replay {
public:
    explicit Replay(const ReplayOptions& options)
        : options_(options), recording_(Recording::read(options.file)) {
        for (const std::string& source : options.firmware.empty()
                                             ? std::vector{recording_.firmware_beside(options.file)}
                                             : options.firmware) {
            const auto image = obtain_aloud(source, options.request, Role::reaction_point).image;
            builds_.push_back({printable(options.firmware.empty() ? recording_.firmware : source), image,
                               Player{image, recording_.setup, options.file},
                               find_fields(image, recording_.setup.slot, options.debug.watch)});
        }
        if (options.debug.gdb_port >= 0) {
            builds_.back().player.nic().attach(
                debugger_.emplace(options.debug.gdb_port, options.debug.focus,
                                  [](const std::string& text) { say("gdb", text); }));
        }
    }

    int run() {
        for (auto step = recording_.steps.begin(); step != recording_.steps.end() && failure_.empty(); ++step)
            play(*step);
        if (debugger_) debugger_->finish(exit_status::done);
        for (const Build& build : builds_) {
            for (const std::string& warning : say_firmware_warnings(build.player.raised_warnings()))
                document_["warnings"].push_back(warning);
        }
        document_["events"] = events_;
        document_["compared"] = compared_;
        if (options_.json) {
            fmt::print("{}", to_text(document_));
        } else if (!failure_.empty()) {
            fmt::print("{}", printable(failure_));
        } else {
            const std::string other = builds_.size() == 1 ? "the recording" : builds_[0].name;
            fmt::print("Replayed {}{}.\n", counted(events_, "event"),
                       compared_ == 0
                           ? ""
                           : fmt::format(": {} gives the same answers as {}", builds_.back().name, other));
        }
        return failure_.empty() ? exit_status::done : exit_status::check_failed;
    }

private:
    /// A build other than the recorded one may lack a parameter or a global.
    Player::Played play_on(Build& build, const ReplayStep& step) {
        const Origin origin{options_.file, step.line};
        if (!recording_.firmware.empty() && !options_.firmware.empty() && !build.player.knows(step)) {
            say("note", fmt::format("{}: {} has nothing of that name, so it runs without this line",
                                    origin.text(), build.name));
            return {};
        }
        Player::Played played = build.player.play(step);
        const auto& log = build.player.nic().log().entries;
        for (; build.log_shown < log.size(); ++build.log_shown)
            say("firmware", trim(log[build.log_shown].text));
        return played;
    }

    void play(const ReplayStep& step) {
        std::vector<std::optional<cores::CcResult>> verdicts;
        const auto* handle = std::get_if<step::Handle>(&step.action);
        if (handle != nullptr && builds_.size() == 1) verdicts.push_back(handle->verdict);
        for (Build& build : builds_) {
            const Player::Played played = play_on(build, step);
            verdicts.push_back(played.verdict);
            if (handle != nullptr) show(build, *handle, played);
            if (!played.starved) continue;
            document_["starved"] = true;
            failure_ += fmt::format("{}:{}: alone on an idle path, {} leaves the flow at {} for good.\n",
                                    options_.file, step.line, build.name,
                                    verdict_text(played.verdict, recording_.setup.ports[0]));
        }
        if (handle == nullptr) return;
        ++events_;
        if (builds_.size() == 1 && !handle->verdict) return;
        ++compared_;
        if (verdicts[0] != verdicts[1]) explain_difference(step, *handle, verdicts);
    }

    std::string event_text(step::Handle handle) const {
        handle.verdict.reset();
        return line_of({handle}, recording_.setup);
    }

    void show(Build& build, const step::Handle& handle, const Player::Played& played) {
        if ((!options_.print && build.watched.empty()) || !played.verdict ||
            !options_.debug.focus.has(build.player.nic(), handle.event))
            return;
        Json entry{{"firmware", build.name},
                   {"event", event_text(handle)},
                   {"rate", played.verdict->rate},
                   {"probe", played.verdict->wants_probe},
                   {"cycles", played.work.cycles}};
        std::string text =
            fmt::format("{} -> rate={}{} # {} cycles", event_text(handle), played.verdict->rate,
                        played.verdict->wants_probe ? " probe=1" : "", played.work.cycles);
        for (const cores::Field& field : build.watched) {
            const std::int64_t value = field.read(build.player.memory_of(handle.event.flow_tag));
            entry["watch"][field.name] = value;
            text += fmt::format(", {}={}", field.name, value);
        }
        if (options_.json) {
            document_["steps"].push_back(std::move(entry));
        } else {
            fmt::print("{}{}\n", text, builds_.size() == 1 ? "" : " in " + build.name);
        }
    }

    void explain_difference(const ReplayStep& step, const step::Handle& handle,
                            const std::vector<std::optional<cores::CcResult>>& verdicts) {
        const std::vector<std::string> names{builds_.size() == 1 ? "the recording" : builds_[0].name,
                                             builds_.back().name};
        Json& difference = document_["difference"] = {
            {"index", events_}, {"line", step.line}, {"event", event_text(handle)}};
        Table answers;
        for (std::size_t i = 0; i < names.size(); ++i) {
            answers.rows.push_back(
                {names[i], verdict_text(verdicts[i], recording_.setup.ports[handle.event.port])});
            difference["answers"].push_back({{"of", names[i]},
                                             {"rate", verdicts[i] ? Json(verdicts[i]->rate) : Json()},
                                             {"probe", verdicts[i] && verdicts[i]->wants_probe}});
        }
        // A field that only one build has still gets its row.
        Table context{{{"context afterwards"}}};
        for (Build& build : builds_) {
            context.rows[0].push_back(build.name);
            for (const cores::Field& field : cores::Variables{build.image, recording_.setup.slot}.context()) {
                auto row =
                    std::ranges::find(context.rows, field.name, [](const auto& cells) { return cells[0]; });
                if (row == context.rows.end()) row = context.rows.insert(row, {field.name});
                row->resize(context.rows[0].size() - 1, "-");
                row->push_back(std::to_string(field.read(build.player.memory_of(handle.event.flow_tag))));
                if (row->size() == 3 && (*row)[1] != (*row)[2]) row->emplace_back("differs");
            }
        }
        failure_ =
            fmt::format("{}:{}: the first difference is at event {}:\n\n  {}\n\n{}\n{}", options_.file,
                        step.line, with_commas(events_), event_text(handle), answers.text(2), context.text());
    }

    const ReplayOptions& options_;
    Recording recording_;
    std::deque<Build> builds_;
    std::optional<Debugger> debugger_;
    std::uint64_t events_ = 0;
    std::uint64_t compared_ = 0;
    std::string failure_;
    Json document_{{"events", 0},
                   {"compared", 0},
                   {"difference", nullptr},
                   {"starved", false},
                   {"warnings", Json::array()}};
};

int replay_command(const ReplayOptions& options) {
    if (options.firmware.size() > 2)
        throw InputError({"--firmware"}, "a replay compares two builds at most", "give it once or twice");
    if (options.file != "-") return Replay{options}.run();
    if (options.firmware.size() != 1)
        throw InputError({}, "a session on standard input runs one firmware", "give --firmware once");
    // Its notes would land among a test's own output.
    const ScenarioRequest& request = options.request;
    serve_replay(obtain_firmware({options.firmware[0],
                                  {},
                                  {},
                                  {request.includes.begin(), request.includes.end()},
                                  request.defines,
                                  false,
                                  Role::reaction_point}),
                 std::cin, std::cout);
    return exit_status::done;
}

}  // namespace

void add_firmware_replay_command(const Command& group) {
    group.add(
        "replay",
        "Feed recorded events to firmware with no fabric, and show the first at which two builds differ",
        replay_command, [](const Command& command, ReplayOptions& options) {
            command
                .option("FILE", options.file, "",
                        "A recording, or - to answer lines from standard input one by one")
                .required();
            command.option(
                "--firmware", options.firmware, "SOURCE",
                "Once, to hold it to the recorded answers; twice, to hold two builds to each other");
            command.flag("--print", options.print, "Show each event with its answer and cycles");
            add_replay_debug_options(command, options.debug);
            add_compiler_options(command, options.request);
        });
}

}  // namespace pcclab
