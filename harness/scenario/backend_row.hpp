// A row of the table of back ends: how one runs a scenario, and what it models of it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pcclab {

struct RunOptions;
struct RunRecord;
struct Scenario;
class Section;

/// Says what a back end cannot do, and what the user can do about it.
struct Limitation {
    std::string problem;
    std::string cure;
};

/// Keys that change nothing in a run. A user who gives one of them is warned, and a sweep of one is refused.
struct KeysWithoutEffect {
    /// Each stands for the keys under it too, and a "*" for any one part, as in "job.*.priority".
    std::vector<std::string_view> keys;
    /// The problem follows the word "because".
    Limitation reason;
    /// Returns whether that is so in this scenario. Null means that it always is.
    bool (*holds)(const Scenario&) = nullptr;
};

/// Something that a back end leaves out, whichever key or file brought it. A scenario that has it is refused
/// or warned.
struct UnmodelledSetting {
    /// The top-level key at which the scenario is refused. If it is empty, the run goes on with a warning.
    std::string_view refused_key;
    bool (*is_used)(const Scenario&);
    Limitation limitation;
};

struct Backend {
    bool runs_every_packet() const { return simulates_packets && !skips_packets; }

    std::string_view name;
    /// The help for --backend shows this after the name.
    std::string_view description;
    RunRecord (*run)(const Scenario&, const RunOptions&);

    /// It simulates packets, queues and the NICs' cores, so their memory and PFC deadlocks apply.
    bool simulates_packets = false;
    /// It runs only some of them, so a capture or a debugger would miss most.
    bool skips_packets = false;
    /// Its times are measured on real NICs, where two runs at once would disturb each other.
    bool uses_real_nics = false;
    /// It can time collectives by the bus bandwidths of the key `busbw`.
    bool takes_bus_bandwidths = false;
    /// The kinds of fault that it can bring about. With no list, it models every kind.
    std::optional<std::vector<std::string_view>> faults;
    /// Explains the refusal of any other kind.
    Limitation other_faults;
    std::vector<UnmodelledSetting> unmodelled;
    /// Every key that is not listed here has its effect on this back end, or is refused.
    std::vector<KeysWithoutEffect> unmodelled_keys;
    /// Returns why this scenario's firmware has no effect on the run, if it has none. Null means that it
    /// always has.
    std::optional<Limitation> (*why_no_firmware)(const Scenario&) = nullptr;
    /// Names what sets the flows' rates, or returns "none". Null means the scenario's firmware.
    std::string (*controller)(const Scenario&) = nullptr;

    /// The name of a scenario table of its own, if it has one.
    std::string_view table;
    /// Reads that table, after all others. It is called whichever back end is chosen, so that a misspelt key
    /// is always refused.
    void (*read_table)(Section& top, Scenario&) = nullptr;

    /// Adds its own figures and findings to the summary, and makes null those that it cannot measure.
    void (*complete_summary)(nlohmann::ordered_json& summary, const Scenario&, const RunRecord&);
    /// The summary's figures under this path are known only after a run, so [expect] may name any.
    std::string_view open_figures;
};

/// The table, with the default first. It is defined in backend/backend.cpp, which sees every back end.
std::span<const Backend> backends();

/// Returns the name of what sets the flows' rates: a firmware, a card's own control, or "none".
std::string controller_name(const Scenario& scenario);

/// Returns why the scenario's firmware has no effect on its back end, if it has none.
std::optional<Limitation> why_no_firmware(const Scenario& scenario);

/// Returns whether firmware runs on the RTL core, which only a simulation of packets can afford.
bool uses_rtl_core(const Scenario& scenario);

/// Returns whether the topology gives a link an error rate.
bool has_lossy_links(const Scenario& scenario);

/// The keys that other settings make idle, on any back end.
std::span<const KeysWithoutEffect> idle_keys();

/// Returns why the scenario's back end leaves the key out, or null if it does not.
const Limitation* why_unmodelled(const Scenario& scenario, std::string_view key);
/// Returns that reason, or else the one for which the scenario's other settings make the key idle, or null.
const Limitation* why_no_effect(const Scenario& scenario, std::string_view key);

/// Throws InputError for a fault or a setting that the scenario's back end refuses, and warns of any other
/// that has no effect.
void check_backend_models(Section& top, Scenario& scenario);

}  // namespace pcclab
