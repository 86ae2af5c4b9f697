// Between a scenario's settings and a card's. None of this has been tried on a card.
#pragma once

#include <optional>

#include "backend/testbed/card/pcc_slot.hpp"
#include "scenario/scenario.hpp"
#include "system/table.hpp"

namespace pcclab {

/// One of the driver's files, or else one parameter of a PCC slot.
struct CardSetting {
    /// Both throw InputError. The second reads the value back.
    std::uint32_t read() const;
    void write(std::uint32_t value) const;

    std::string name;
    fs::path file;
    PccSlot slot;
    std::uint32_t index = 0;
};

struct CardChange {
    /// "rpg_ai_rate: 5 -> 50"
    std::string text() const;

    CardSetting setting;
    std::uint32_t old = 0;
    std::uint32_t wanted = 0;
};

struct CardPlan {
    /// No rows if nothing changes.
    Table table() const;

    std::vector<CardChange> changes;
    /// What the card cannot take as it is.
    std::vector<std::string> caveats;
};

/// Where the driver keeps DCQCN's settings: NVIDIA's in sysfs, Linux's in debugfs.
struct DcqcnFolder {
    /// Nothing if there is neither.
    static std::optional<DcqcnFolder> of(const RdmaPort& port);

    fs::path path;
    bool is_debugfs = false;
};

/// What it takes for the card to have the settings of the scenario's `host`. They go to the driver if the
/// firmware's parameters are DCQCN's and control is not native, and otherwise to the PCC slot. Nothing is
/// written. Throws InputError.
CardPlan plan_card_changes(const Scenario& scenario, HostId host, const RdmaPort& port);

/// A scenario fragment with the port's rate and MTU, and the settings of its DCQCN. With a `slot`, they are
/// those of that, in the units of `firmware`'s parameters of the same names. Throws InputError.
Value snapshot_card(const RdmaPort& port, const std::optional<PccSlot>& slot,
                    const cores::Algorithm* firmware, std::vector<std::string>& notes);

}  // namespace pcclab
