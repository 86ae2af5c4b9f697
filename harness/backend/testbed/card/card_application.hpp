// The work of `testbed apply`: it gives one port a scenario's settings, for a while or until they are
// restored.
#pragma once

#include "backend/testbed/card/settings_override.hpp"
#include "results/json.hpp"

namespace pcclab {

class CardApplication {
public:
    /// Plans the changes. Unless this is a dry run it locks the port first, so that the old values which it
    /// reads are still there when it writes. Throws InputError.
    CardApplication(const Scenario& scenario, RdmaPort port, bool is_dry_run);

    const CardPlan& plan() const { return plan_; }
    Json to_json() const;

    /// Writes the settings, and leaves them on the card.
    void keep();
    /// Writes the settings, runs the command or else waits for an interrupt, and restores them. Returns the
    /// command's status. Its standard output goes to the descriptor `output`. `applied` is called once the
    /// card has the settings.
    int hold_during(const std::vector<std::string>& command, int output,
                    const std::function<void()>& applied);

private:
    RdmaPort port_;
    std::optional<SettingsOverride> settings_;
    CardPlan plan_;
};

}  // namespace pcclab
