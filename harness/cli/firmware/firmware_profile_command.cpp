#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <set>
#include <utility>

#include "backend/packet/deployment.hpp"
#include "backend/packet/firmware_report.hpp"
#include "backend/packet/packet_backend.hpp"
#include "cli/console.hpp"
#include "cli/firmware/firmware_tools.hpp"
#include "devtools/player.hpp"
#include "devtools/profiler.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "scenario/ready.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "system/table.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct ProfileOptions : ScenarioOptions {
    std::string input;
    std::string lcov;
    int top = 10;
};

/// Events a second that reach one NIC's queue, whether they then run, merge or are dropped.
struct Demand {
    double mean = 0;
    double peak = 0;
};

class ProfileInstrument final : public Instrument {
public:
    static constexpr Time interval = 100us;

    ProfileInstrument(Deployment& deployment, Profiler& profiler, Demand& demand)
        : deployment_(deployment),
          demand_(demand),
          last_(deployment.scenario().origin()),
          offered_(deployment.nics().size()) {
        for (const auto& server : deployment.fabric().servers()) {
            for (const auto& nic : server->nics()) nic->cluster().instance().attach(profiler);
        }
    }

    Time next_visit() const override { return last_ + interval; }

    void visit(Time now) override {
        for (std::size_t i = 0; i < offered_.size(); ++i) {
            const cores::ClusterStats& stats = deployment_.nics()[i]->cluster().stats();
            const auto offered = static_cast<double>(
                std::accumulate(stats.handled.begin(), stats.handled.end(), stats.merged + stats.dropped));
            demand_.peak = std::max(demand_.peak,
                                    (offered - std::exchange(offered_[i], offered)) / to_seconds(interval));
        }
        last_ = now;
    }

    void finish(RunRecord& record) override {
        visit(record.ending.time);
        const Time span = record.ending.time - deployment_.scenario().origin();
        if (span > Time{} && !offered_.empty()) demand_.mean = std::ranges::max(offered_) / to_seconds(span);
        demand_.peak = std::max(demand_.peak, demand_.mean);
    }

private:
    Deployment& deployment_;
    Demand& demand_;
    Time last_;
    std::vector<double> offered_;
};

/// A core that is never idle takes an event each mean handler and fixed cost.
Json capacity_of(const Json& profile, const cores::ClusterSettings& cluster) {
    Json list = Json::array();
    if (profile["events"] == 0) return list;
    const double cycles = profile.value("cycles", 0.0) / profile.value("events", 0.0) + cluster.event_cycles;
    for (const std::uint32_t cores : std::set<std::uint32_t>{1, 2, 4, 8, 16, cluster.cores}) {
        list.push_back({{"cores", cores},
                        {"events_per_s", cores * static_cast<double>(cluster.clock.hertz()) / cycles}});
    }
    return list;
}

std::string whole(const Json& number) {
    return with_commas(static_cast<std::uint64_t>(std::llround(number.get<double>())));
}

template <class Name>
void print_ranking(const char* heading, const Json& entries, std::size_t top, Name name) {
    Table table{{{heading, "cycles", "share"}}};
    for (std::size_t i = 0; i < std::min(top, entries.size()); ++i) {
        table.rows.push_back({name(entries[i]), whole(entries[i]["cycles"]),
                              fmt::format("{:.1f}%", 100 * entries[i].value("share", 0.0))});
    }
    fmt::print("\n{}", table.text());
}

void print_capacity(const Json& profile) {
    const Json& demand = profile["demand"];
    Table table{{{"cores", "events/s sustained"}}};
    if (!demand.is_null()) table.rows[0].insert(table.rows[0].end(), {"mean demand", "peak demand"});
    for (const Json& entry : profile["capacity"]) {
        const double rate = entry.value("events_per_s", 0.0);
        auto& row = table.rows.emplace_back(
            std::vector{whole(entry["cores"]) + (entry["cores"] == profile["cores"] ? " (this run)" : ""),
                        fmt::format("{:.2f} M", rate / 1e6)});
        for (const Json& demanded : demand)
            row.push_back(fmt::format("{:.0f}%", 100 * demanded.get<double>() / rate));
    }
    fmt::print("\n{}", table.text());
    if (demand.is_null()) return;
    fmt::print(
        "\nThe busiest NIC was offered {:.2f} M events/s, and {:.2f} M/s in the busiest {}. Past 100%, "
        "events merge or are dropped.\n",
        demand.value("mean_events_per_s", 0.0) / 1e6, demand.value("peak_events_per_s", 0.0) / 1e6,
        rounded_text(ProfileInstrument::interval));
}

void print_profile(const Json& profile, std::size_t top) {
    fmt::print("{}: {} and {} cycles. Each event also costs its core {} (nic.event_cycles).\n",
               profile.value("name", ""), counted(profile["events"], "event"), whole(profile["cycles"]),
               whole(profile["event_cycles"]));
    if (profile["events"] == 0) return;
    Table events{{{"event", "count", "instructions", "cycles", "most cycles"}}};
    for (const auto& [name, cost] : profile["by_event"].items()) {
        events.rows.push_back({name, whole(cost["events"]), whole(cost["mean_instructions"]),
                               whole(cost["mean_cycles"]), whole(cost["max_cycles"])});
    }
    fmt::print("\n{}", events.text());
    print_ranking("function", profile["by_function"], top,
                  [](const Json& entry) { return entry.value("function", ""); });
    print_ranking("line", profile["by_line"], top, [](const Json& entry) {
        return fmt::format("{}:{}", fs::path{entry.value("file", "")}.filename().string(),
                           entry.value("line", 0));
    });
    print_capacity(profile);
    const Json& worst = profile["worst"];
    fmt::print("\nThe worst handler took {} cycles: the {} event of flow {} on host {} at {}.\n",
               whole(worst["cycles"]), worst.value("event", ""), worst.value("flow", ""),
               worst.value("host", 0), rounded_text(from_seconds(worst.value("time_s", 0.0))));
    fmt::print("{} of {} lines ran.\n", whole(profile["coverage"]["covered"]),
               whole(profile["coverage"]["lines"]));
}

void report(const ProfileOptions& options, const Profiler& profiler, const FirmwareFile& file,
            const fabric::NicSettings& nic, const Json& demand) {
    StagedFolder folder{options.out, file.name + "-profile"};
    Json profile{{"format", result_format},
                 {"name", file.name},
                 {"sha256", file.sha256},
                 {"cores", nic.cluster.cores},
                 {"event_cycles", nic.cluster.event_cycles}};
    profile.update(profiler.json());
    profile["capacity"] = capacity_of(profile, nic.cluster);
    profile["demand"] = demand;
    profile["result"] = folder.final_path();
    folder.write("profile.json", to_text(profile));
    folder.write("coverage.info", profiler.coverage());
    folder.write("firmware.elf", file.image->file);
    if (profiler.worst()) {
        Recording worst = Recording::of(*profiler.worst(), nic.probe);
        worst.firmware = "firmware.elf";
        folder.write("worst.replay", worst.text());
    }
    folder.commit();
    if (!options.lcov.empty()) write_file(options.lcov, profiler.coverage());
    if (options.json) {
        fmt::print("{}", to_text(profile));
        return;
    }
    print_profile(profile, static_cast<std::size_t>(options.top));
    fmt::print("\nprofile.json, coverage.info and worst.replay are in {}\n",
               printable(profile.value("result", "")));
}

int profile_recording(const ProfileOptions& options) {
    const Recording recording = Recording::read(options.input);
    const FirmwareFile file =
        obtain_aloud(options.request.firmware.empty() ? recording.firmware_beside(options.input)
                                                      : options.request.firmware,
                     options.request, Role::reaction_point);
    Player player{file.image, recording.setup, options.input};
    Profiler profiler{player.nic().firmware(), recording.setup.slot};
    player.nic().attach(profiler);
    for (const ReplayStep& step : recording.steps) player.play(step);
    say_firmware_warnings(player.raised_warnings());
    report(options, profiler, file, {.probe = recording.setup.probe}, nullptr);
    return exit_status::done;
}

bool names_firmware(const fs::path& input) {
    if (names_ready_scenario(input)) return false;
    return builtin_preset(input.string()) || input.extension() == ".c" || input.extension() == ".elf" ||
           !fs::exists(input) || (fs::is_directory(input) && !fs::exists(input / "summary.json"));
}

int profile_command(const ProfileOptions& options) {
    StagedFolder::check(options.out);
    if (options.input.ends_with(".replay")) return profile_recording(options);
    ScenarioRequest request = options.request;
    if (!options.input.empty()) {
        const bool is_firmware = request.firmware.empty() && request.file.empty()
                                     ? names_firmware(options.input) && !options.input.ends_with(".toml")
                                     : request.firmware.empty();
        (is_firmware ? request.firmware : request.file) = options.input;
    }
    const Scenario scenario = load_with_default_scenario(request);
    say_remarks({&scenario, 1});
    const FirmwareChoice& choice = *scenario.firmware[0];
    const fabric::NicSettings& nic = scenario.fabric.nic;
    Profiler profiler{*choice.started(choice.sample_ports()), nic.cluster.algo_slot};
    Demand demand;
    catch_interrupts();
    const RunRecord record = [&] {
        ProgressBar bar;
        return run_packets(scenario, {.progress =
                                          [&](Time now, double done) {
                                              if (bar.is_due())
                                                  bar.draw(done, rounded_text(now) + " simulated");
                                              return !interrupted();
                                          },
                                      .instruments = {[&](Deployment& deployment) {
                                          return std::make_unique<ProfileInstrument>(deployment, profiler,
                                                                                     demand);
                                      }}});
    }();
    for (const auto& warning : record.firmware_warnings) say("warning", warning.second);
    report(options, profiler, choice.file(), nic,
           {{"mean_events_per_s", demand.mean}, {"peak_events_per_s", demand.peak}});

    using Kind = fabric::Ending::Kind;
    if (record.ending.kind == Kind::interrupted) return exit_status::interrupted;
    if (record.ending.kind != Kind::firmware_fault && record.ending.kind != Kind::stalled)
        return exit_status::done;
    say("error", without_replay_hint(record.ending.message));
    return record.ending.kind == Kind::stalled ? exit_status::stalled : exit_status::firmware_fault;
}

}  // namespace

void add_firmware_profile_command(const Command& group) {
    group.add(
        "profile", "Cycles by event, function and line; the worst handler; coverage; what N cores sustain",
        profile_command, [](const Command& command, ProfileOptions& options) {
            command
                .option("INPUT", options.input, "",
                        "A scenario, a .replay file, or firmware, which runs its folder's "
                        "scenario.toml or else an 8:1 incast")
                .scenario();
            command.option("--firmware", options.request.firmware, "SOURCE", firmware_help());
            command.option("--scenario", options.request.file, "FILE", "The scenario, when INPUT is firmware")
                .scenario();
            command.option("--lcov", options.lcov, "FILE", "Also write the line coverage here");
            command.option("--top", options.top, "N", "How many functions and lines to print")
                .within(1, 100000)
                .show_default();
            add_scenario_options(command, options);
        });
}

}  // namespace pcclab
