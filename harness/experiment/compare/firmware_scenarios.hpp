// What every kind of comparison does: load one scenario under each firmware, and gather the runs' results.
#pragma once

#include "experiment/runner/experiment.hpp"
#include "results/staged_folder.hpp"
#include "results/stored_run.hpp"

namespace pcclab {

/// One scenario under each of several firmwares.
struct FirmwareScenarios {
    /// An empty source stands for the scenario's own firmware. With a `rollout`, such as "50%", every host
    /// runs the first firmware but for that share of them, which runs each firmware in turn. Throws
    /// InputError.
    FirmwareScenarios(ScenarioRequest request, const std::vector<std::string>& firmware,
                      const std::string& rollout = {});

    std::vector<Scenario> scenarios;
    /// Each firmware's label is safe as a folder's name, and differs from the others.
    std::vector<std::string> labels;
};

/// Returns the words that name the folder of a comparison's runs, so that the same command finds it again.
std::vector<std::string> comparison_identity(const ScenarioRequest& request,
                                             const std::vector<std::string>& files,
                                             const std::vector<std::string>& firmware);

/// Is shown scenarios before they run, so that their notes and warnings can reach the user.
using OnLoaded = std::function<void(std::span<const Scenario>)>;

/// Numbers the labels that come more than once.
std::vector<std::string> made_distinct(const std::vector<std::string>& labels);

/// Returns the seed `offset` places after `first`, as --seed takes it.
std::string seed_after(std::uint64_t first, std::uint64_t offset);

/// Copies a whole result to `place` in the comparison's folder, and returns it with that name as its label.
StoredRun copy_result(const ResultFiles& result, const StagedFolder& folder, const fs::path& place);

}  // namespace pcclab
