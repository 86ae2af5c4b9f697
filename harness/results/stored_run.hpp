// Writes a result folder, and reads one back.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "results/checkpoint_files.hpp"
#include "results/json.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// The part of a result folder that any later version can read. Tables and reports are made from it alone.
struct StoredRun {
    /// Throws InputError if the folder is not a result, or is damaged or of a newer format.
    static StoredRun load(const fs::path& folder);

    /// Returns whether the run was on real NICs.
    bool is_measured() const;

    /// The label heads the run's column in a table.
    std::string label;
    Json summary;
    Json series;
    /// The text of scenario.toml.
    std::string scenario;
};

/// One column of a comparison. The run's place counts from the comparison's folder.
struct ComparedRun {
    std::string label;
    fs::path place;
};

std::vector<ComparedRun> comparison_runs(const fs::path& folder);

/// Writes the result folder at `target`, or under results/ if that is empty. Where it went is the summary's
/// host.result.
StoredRun store_run(const Scenario& scenario, const RunRecord& record, const fs::path& target,
                    const CheckpointFiles& checkpoints = {});

/// Writes an unfinished result that has only the scenario, so that checkpoints have a place from which a
/// killed run can go on. Returns its folder.
fs::path store_scenario(const Scenario& scenario, const fs::path& target);

}  // namespace pcclab
