// The commands. Each returns its exit status, and throws what guarded() turns into one.
#pragma once

#include <string>
#include <vector>

#include "scenario/load.hpp"

namespace pcclab {

struct OutputOptions {
    bool json = false;
    /// Empty for a new folder under results/.
    std::string out;
};

int run_command(const ScenarioRequest& request, const OutputOptions& output);

/// `inputs` are result folders, or the one scenario that each of `firmware` runs.
int compare_command(ScenarioRequest request, const std::vector<std::string>& inputs,
                    const std::vector<std::string>& firmware, const OutputOptions& output);

int report_command(const std::string& folder, bool json);
int inspect_command(const std::vector<std::string>& files, bool json);

/// These two take the request's firmware, includes and defines.
int firmware_build_command(const ScenarioRequest& request, const OutputOptions& output);
int firmware_info_command(const ScenarioRequest& request, bool json);

struct ValidateOptions {
    bool quick = false;
    /// Only the checks with this in their names.
    std::string only;
    /// KEY=VALUE, for every run.
    std::vector<std::string> settings;
};

int validate_command(const ValidateOptions& options, const OutputOptions& output);

struct BenchOptions {
    std::vector<std::string> cases;
    /// htsim_roce, to time beside us.
    std::string peer;
    int repeat = 3;
};

int bench_command(const BenchOptions& options, bool json);

}  // namespace pcclab
