#include "devtools/profile/firmware_profile.hpp"

#include <numeric>
#include <set>
#include <utility>

#include "backend/packet/deployment.hpp"
#include "backend/packet/packet_backend.hpp"
#include "devtools/profile/profiler.hpp"
#include "devtools/replay/replay_nic.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"

namespace pcclab {
namespace {

/// The events a second that reach the busiest NIC's queue, whether they then run, merge or are dropped.
struct EventDemand {
    double mean = 0;
    double peak = 0;
};

/// Attaches the profiler to every NIC, and measures the demand.
class ProfileInstrument final : public Instrument {
public:
    /// `of_checked` is null unless the coverage is the checked build's.
    ProfileInstrument(Deployment& deployment, Profiler& profiler, Profiler* of_checked, EventDemand& demand)
        : deployment_(deployment),
          demand_(demand),
          last_(deployment.scenario().origin()),
          offered_(deployment.nics().size()) {
        for (const auto& server : deployment.fabric().servers()) {
            for (const auto& nic : server->nics()) {
                nic->cluster().instance().attach(profiler);
                if (of_checked != nullptr) nic->cluster().instance().attach_to_checked_build(*of_checked);
            }
        }
    }

    Time next_visit() const override { return last_ + peak_demand_interval; }

    void visit(Time now) override {
        for (std::size_t i = 0; i < offered_.size(); ++i) {
            const cores::ClusterStats& stats = deployment_.nics()[i]->cluster().stats();
            const auto offered = static_cast<double>(
                std::accumulate(stats.handled.begin(), stats.handled.end(), stats.merged + stats.dropped));
            demand_.peak = std::max(demand_.peak, (offered - std::exchange(offered_[i], offered)) /
                                                      to_seconds(peak_demand_interval));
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
    EventDemand& demand_;
    Time last_;
    std::vector<double> offered_;
};

/// Lists the events a second that several numbers of cores can sustain. Each event costs a core the mean
/// handler's cycles and nic.event_cycles.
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

FirmwareProfile profile_of(const Profiler& profiler, const FirmwareFile& file, const fabric::NicSettings& nic,
                           const Json& demand) {
    FirmwareProfile profile{.file = file, .coverage = profiler.coverage()};
    Json& json = profile.json;
    json = {{"format", result_format},
            {"name", file.name},
            {"sha256", file.sha256},
            {"cores", nic.cluster.cores},
            {"event_cycles", nic.cluster.event_cycles}};
    json.update(profiler.json());
    json["capacity"] = capacity_of(json, nic.cluster);
    json["demand"] = demand;
    if (profiler.worst()) {
        profile.worst = Recording::of(*profiler.worst(), nic.probe);
        profile.worst->firmware = "firmware.elf";
    }
    return profile;
}

}  // namespace

FirmwareProfile profile_scenario(const Scenario& scenario, const std::vector<std::string>& flows,
                                 const std::function<bool(Time, double)>& progress) {
    const FirmwareChoice& choice = *scenario.firmware[0];
    const fabric::NicSettings& nic = scenario.fabric.nic;
    const std::shared_ptr<const cores::Firmware> firmware = choice.started(choice.sample_ports());
    HandlerFilter filter;
    Profiler profiler{*firmware, nic.cluster.algo_slot, filter};
    std::optional<Profiler> of_checked;
    if (choice.file().debug && firmware->checked())
        of_checked.emplace(*firmware->checked(), nic.cluster.algo_slot, filter);
    EventDemand demand;
    const InstrumentMaker instrument = [&](Deployment& deployment) {
        filter.choose_flows(flows, &deployment);
        return std::make_unique<ProfileInstrument>(deployment, profiler, of_checked ? &*of_checked : nullptr,
                                                   demand);
    };
    const RunRecord record = run_packets(scenario, {.progress = progress, .instruments = {instrument}});

    FirmwareProfile profile =
        profile_of(profiler, choice.file(), nic,
                   {{"mean_events_per_s", demand.mean}, {"peak_events_per_s", demand.peak}});
    if (of_checked) {
        profile.coverage = of_checked->coverage();
        profile.json["coverage"] = of_checked->json()["coverage"];
    }
    for (const auto& warning : record.firmware_warnings) profile.warnings.push_back(warning.second);
    std::ranges::copy(filter.unmatched(), std::back_inserter(profile.warnings));
    profile.ending = record.ending;
    return profile;
}

FirmwareProfile profile_recording(const FirmwareFile& file, const Recording& recording,
                                  const std::string& path, const std::vector<std::string>& flows) {
    ReplayNic replay_nic{file.image, recording.setup, path};
    HandlerFilter filter;
    filter.choose_flows(flows);
    Profiler profiler{replay_nic.nic().firmware(), recording.setup.slot, filter};
    replay_nic.nic().attach(profiler);
    for (const ReplayStep& step : recording.steps) replay_nic.play(step);

    FirmwareProfile profile = profile_of(profiler, file, {.probe = recording.setup.probe}, nullptr);
    profile.warnings = cores::warning_texts(replay_nic.warnings());
    std::ranges::copy(filter.unmatched(), std::back_inserter(profile.warnings));
    return profile;
}

void store_profile(FirmwareProfile& profile, const fs::path& out) {
    StagedFolder folder{out, profile.file.name + "-profile",
                        interrupted_if(profile.ending.kind == fabric::Ending::Kind::interrupted)};
    profile.json["result"] = folder.final_path();
    folder.write("profile.json", to_text(profile.json));
    folder.write("coverage.info", profile.coverage);
    folder.write("firmware.elf", profile.file.image->file);
    if (profile.worst) folder.write("worst.replay", profile.worst->text());
    folder.commit();
}

}  // namespace pcclab
