// The work of `firmware stress`: it sets the search up from a scenario, and stores what the search finds.
#pragma once

#include "devtools/stress/stress_search.hpp"
#include "results/json.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Stresses a scenario's first firmware, with that scenario's NIC settings, parameters and seed.
class FirmwareStress {
public:
    /// `scenario` must outlive this.
    explicit FirmwareStress(const Scenario& scenario);

    /// Returns the warnings that can be found before any trial.
    std::vector<std::string> static_warnings() const;
    /// Returns the names of the parameters that trials do not change, because they are marked as ablations.
    std::vector<std::string> ablations() const;

    /// `go_on` is as in search_for_failures.
    StressResult run(std::uint64_t trials, const std::function<bool(std::uint64_t)>& go_on = {}) const;

    /// Writes a replay of each finding, the firmware and stress.json to the folder `out`, and returns the
    /// content of stress.json. If `out` is empty, a new folder is made under results/, but only if there are
    /// findings. Each finding's `file` is set to its replay.
    Json store(StressResult& result, const fs::path& out) const;

private:
    const Scenario& scenario_;
    const FirmwareChoice& choice_;
    std::shared_ptr<const cores::Firmware> firmware_;
};

}  // namespace pcclab
