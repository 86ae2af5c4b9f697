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
#include "scenario/backend_row.hpp"
#include "scenario/core_choice.hpp"
#include "scenario/firmware_choice.hpp"
#include "workload/collective/bus_bandwidths.hpp"
#include "workload/collective/nccl_settings.hpp"
#include "workload/gpu.hpp"
#include "workload/job.hpp"
#include "workload/placement.hpp"

namespace pcclab {

inline constexpr std::int64_t scenario_format = 1;
inline constexpr std::string_view default_firmware = "barre";
/// Stands in place of a firmware's name, for the program in a real card's own PCC slot.
inline constexpr std::string_view native_firmware = "native";
/// The files that any result folder may hold. A scenario cannot give an output of its own one of these names.
inline constexpr std::array<std::string_view, 8> result_file_names{
    "summary.json", "scenario.toml",   "flows.csv",     "series.json",
    "report.html",  "collectives.csv", "timeline.json", "EndToEnd.csv"};

class ParameterOwners;
struct PlotChoice;
struct TestbedChoice;

/// One line of [expect]: the limits that a figure of the summary must keep.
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
    /// The reading of HPCC's clock at this scenario's time 0.
    Time origin{};
    /// The queue file covers this span, on the scenario's clock.
    Time qlen_from{};
    Time qlen_until{};
};

/// What it takes, beside the basis of each setting, to derive a stored scenario's settings again.
struct Derivation {
    /// This is false in the repeat of a result that does not say which of its settings were given.
    bool is_known = true;
    /// The topology was made to fit the workload.
    bool has_default_fabric = false;
    /// The name in `Scenario::files` of the configuration that settings were imported from, if there is one.
    std::string config;
    /// The parameters that were given in round trips, by their full keys.
    std::map<std::string, std::string> formulas;
};

/// A restart that gives some hosts other firmware or other parameters.
struct FirmwareUpgrade {
    Time at{};
    /// These hosts own the NICs.
    std::vector<HostId> hosts;
    /// The index in `Scenario::firmware`.
    std::uint32_t firmware = 0;
};

struct Scenario {
    const fabric::Topology& topology() const { return wiring->topology(); }
    const FirmwareChoice& firmware_of(HostId host) const { return *firmware[firmware_of_host[host]]; }
    fabric::FirmwareSource firmware_source() const;
    /// Returns the first job's start, from which a result's times count.
    Time origin() const;
    /// Returns when the last flow without a size stops: 0 if there is none, and `never` if one runs to the
    /// end.
    Time last_endless_flow() const;

    std::string name;
    const Backend* backend = backends().data();
    /// The flow back end times collectives by these, where they are given.
    std::optional<BusBandwidths> bus_bandwidths;
    /// The [testbed] table. It is null unless the back end is verbs.
    std::shared_ptr<const TestbedChoice> testbed;
    Time duration = never;
    Time measure_from{};
    Time stall_after = 1s;

    std::unique_ptr<const fabric::Wiring> wiring;
    /// The routes of the whole fabric, with no link down.
    std::shared_ptr<const fabric::Routes> routes;
    /// The routes without the links that are down for the whole run. Jobs choose their NICs and static routes
    /// from these.
    std::shared_ptr<const fabric::Routes> lasting_routes;
    /// The built-in models of GPUs, and then the scenario's own.
    std::vector<Gpu> gpus;
    /// The GPU's model, which is one of those. If it is null, kernels take no time.
    const Gpu* gpu = nullptr;
    NcclSettings nccl;
    fabric::FabricSettings fabric;
    /// The time that a rank's software takes to hand one message to its NIC. It handles one at a time.
    Time message_cost{};
    std::vector<fabric::Fault> faults;

    /// The main firmware comes first, then each override's, then any that a restart fault loads.
    std::vector<std::shared_ptr<const FirmwareChoice>> firmware;
    std::vector<std::uint32_t> firmware_of_host;
    std::vector<FirmwareUpgrade> upgrades;
    /// Each firmware that has a checked build runs it beside the optimised one.
    bool checks_firmware = true;
    /// Says which firmware each given parameter was written for.
    std::shared_ptr<const ParameterOwners> parameter_owners;
    CoreChoice core;
    /// The threads of a packet run, or 0 for as many as suit its size. The count changes no result.
    std::uint32_t threads = 0;
    /// Several processes share the run, so it may be larger than one machine holds.
    bool is_shared = false;

    std::vector<std::unique_ptr<const Job>> jobs;
    std::vector<JobLoad> loads;
    std::vector<Expectation> expectations;
    HpccOutputs hpcc;
    /// The [plot] table. It is null if the scenario leaves the choice to the run.
    std::shared_ptr<const PlotChoice> plot;

    /// This document has every setting, defaults too. With `files` beside it, it repeats the run.
    Value resolved;
    Derivation derivation;
    /// The contents of the input files, by their names in the result folder.
    std::map<std::string, std::string> files;
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
};

}  // namespace pcclab
