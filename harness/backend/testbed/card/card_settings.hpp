// Converts between a scenario's settings and a card's. None of this has been tried on a card.
#pragma once

#include <optional>

#include "backend/testbed/card/pcc_slot.hpp"
#include "scenario/load.hpp"
#include "system/table.hpp"

namespace pcclab {

/// A setting of a card: one of the driver's files or, if `file` is empty, a parameter of a PCC slot.
struct CardSetting {
    /// Both throw InputError. `write` reads the value back, and throws if the card did not take it.
    std::uint32_t read() const;
    void write(std::uint32_t value) const;

    std::string name;
    fs::path file;
    PccSlot slot;
    std::uint32_t index = 0;
};

struct CardChange {
    /// Returns, for example, "rpg_ai_rate: 5 -> 50".
    std::string text() const;

    CardSetting setting;
    std::uint32_t old = 0;
    std::uint32_t wanted = 0;
};

struct CardPlan {
    /// Lists the changes. The table has no rows, not even a heading, if there are none.
    Table table() const;

    std::vector<CardChange> changes;
    /// Warnings about settings that the card cannot take exactly.
    std::vector<std::string> caveats;
};

/// The folder of the driver's DCQCN settings. NVIDIA's driver has it in sysfs, and Linux's in debugfs.
struct DcqcnFolder {
    /// Returns nothing if the port has neither folder.
    static std::optional<DcqcnFolder> of(const RdmaPort& port);

    fs::path path;
    bool is_debugfs = false;
};

/// Works out the changes that give the card the settings of the scenario's `host`, and writes nothing. They
/// go to the driver if the firmware has DCQCN's parameters and control is not native, and otherwise to the
/// PCC slot. Throws InputError.
CardPlan plan_card_changes(const Scenario& scenario, HostId host, const RdmaPort& port);

/// Loads a scenario for plan_card_changes(). With `to_pcc_slot`, its settings go to the PCC slot even if the
/// firmware has DCQCN's parameters. Throws InputError.
Scenario load_scenario_to_apply(ScenarioRequest request, bool to_pcc_slot,
                                std::optional<std::uint32_t> pcc_port);

struct CardSnapshot {
    /// The scenario keys for the port's rate and MTU, and for its congestion control.
    Value fragment;
    /// Remarks on settings that could not be included.
    std::vector<std::string> notes;
};

/// Reads the settings of the card's own DCQCN. Throws InputError.
CardSnapshot snapshot_dcqcn(const RdmaPort& port);
/// Reads the parameters of a PCC slot, in the units of the same-named parameters of the firmware that
/// `firmware_source` names. Throws InputError.
CardSnapshot snapshot_pcc(const RdmaPort& port, const PccSlot& slot, const std::string& firmware_source);

}  // namespace pcclab
