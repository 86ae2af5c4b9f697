// Says why a stored run took as long as it did. It repeats the run with probes where the result does not
// tell.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "results/json.hpp"
#include "units/units.hpp"

namespace pcclab {

/// The questions are as they were typed, and one that is empty was not asked.
struct ExplainRequest {
    std::string result;
    std::string job;
    std::string flow;
    std::string at;
    int threads = 0;
};

struct Explanation {
    /// The document is null if the repeat was interrupted.
    Json document;
    std::vector<std::string> notes;
};

/// `progress` is as in RunOptions. Throws InputError.
Explanation explain_result(const ExplainRequest& request,
                           const std::function<bool(Time, double)>& progress = {});

/// Lays a document out for a terminal.
std::string explanation_text(const Json& document);

}  // namespace pcclab
