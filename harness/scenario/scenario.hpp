// What every input becomes, and all that a back end is given.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "document/value.hpp"
#include "fabric/faults.hpp"
#include "fabric/settings.hpp"
#include "routing/routes.hpp"
#include "scenario/core_choice.hpp"
#include "scenario/firmware_choice.hpp"
#include "workload/collective/bus_bandwidths.hpp"
#include "workload/gpu.hpp"
#include "workload/job.hpp"
#include "workload/placement.hpp"

namespace pcclab {

inline constexpr std::int64_t scenario_format = 1;
inline constexpr std::string_view default_firmware = "barre";
/// What a result folder may hold whatever the scenario says.
inline constexpr std::array<std::string_view, 8> result_file_names{
    "summary.json", "scenario.toml",   "flows.csv",     "series.json",
    "report.html",  "collectives.csv", "timeline.json", "EndToEnd.csv"};

enum class Backend : std::uint8_t { packet, flow, verbs };

struct TestbedChoice;

struct Expectation {
    std::string metric;
    std::optional<double> min;
    std::optional<double> max;
    Origin origin;
};

/// HPCC's own output files, for scripts that read them. An empty name leaves that file out.
struct HpccOutputs {
    std::string fct;
    std::string pfc;
    std::string qlen;
    /// What HPCC's clock reads at this scenario's time 0.
    Time origin{};
    /// On the scenario's clock.
    Time qlen_from{};
    Time qlen_until{};
};

struct Scenario {
    const fabric::Topology& topology() const { return wiring->topology(); }
    const FirmwareChoice& firmware_of(HostId host) const { return *firmware[firmware_of_host[host]]; }
    fabric::FirmwareSource firmware_source() const;
    /// The first job's start, from which a result's times count.
    Time origin() const;
    /// When the last flow without a size stops: 0 if there is none, and `never` if one runs to the end.
    Time last_endless_flow() const;

    std::string name;
    Backend backend = Backend::packet;
    /// The flow back end times collectives by these, where they are given.
    std::optional<BusBandwidths> bus_bandwidths;
    /// Null unless the back end is verbs.
    std::shared_ptr<const TestbedChoice> testbed;
    Time duration = never;
    Time measure_from{};
    Time stall_after = 1s;

    std::unique_ptr<const fabric::Wiring> wiring;
    /// With nothing down.
    std::shared_ptr<const fabric::Routes> routes;
    /// Without what is down from start to end, which jobs know of when they choose their NICs and static
    /// routes.
    std::shared_ptr<const fabric::Routes> lasting_routes;
    /// Null for a GPU whose kernels take no time.
    const Gpu* gpu = nullptr;
    fabric::FabricSettings fabric;
    /// What a rank's software takes to hand one message to its NIC. It handles one at a time.
    Time message_cost{};
    std::vector<fabric::Fault> faults;

    /// The main one, then the overrides', then those that restarts bring in.
    std::vector<std::shared_ptr<const FirmwareChoice>> firmware;
    std::vector<std::uint32_t> firmware_of_host;
    CoreChoice core;
    /// For a packet run, or 0 for what suits its size. It changes no result.
    std::uint32_t threads = 0;

    std::vector<std::unique_ptr<const Job>> jobs;
    std::vector<JobLoad> loads;
    std::vector<Expectation> expectations;
    HpccOutputs hpcc;

    /// Every setting, defaults too. With `files` beside it, it repeats the run.
    Value resolved;
    /// By their names in the result folder.
    std::map<std::string, std::string> files;
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
};

}  // namespace pcclab
