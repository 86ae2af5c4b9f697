#include "experiment/stored_report.hpp"

#include <fmt/core.h>

#include "experiment/sweep/sweep_files.hpp"
#include "experiment/topology-search/search_files.hpp"
#include "experiment/tune/tune_files.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "system/checksum_list.hpp"
#include "system/output_file.hpp"

namespace pcclab {
namespace {

Json read_experiment(const fs::path& file) {
    Json json = read_json(file);
    if (number_at(json, "format").value_or(INFINITY) <= experiment_format) return json;
    throw InputError(
        {file},
        fmt::format("this pcclab reads formats up to {}, and this file has none of them", experiment_format),
        "use a newer pcclab");
}

struct ExperimentPage {
    /// The document by which the experiment's folder is recognised, and from which its page is made.
    const char* document;
    std::string (*page)(const Json&);
};

constexpr auto experiment_pages = std::to_array<ExperimentPage>({
    {"sweep.json", sweep_page},
    {"tune.json", tune_page},
    {"search.json", search_page},
});

std::string page_of(const fs::path& folder) {
    for (const auto& [document, page] : experiment_pages) {
        if (fs::exists(folder / document)) return page(read_experiment(folder / document));
    }
    std::vector<StoredRun> runs;
    std::vector<std::string> places;
    if (fs::exists(folder / "compare.json")) {
        for (const auto& [label, place] : comparison_runs(folder)) {
            runs.emplace_back(StoredRun::load(folder / place)).label = label;
            places.push_back(place);
        }
    }
    if (runs.empty()) runs.push_back(StoredRun::load(folder));
    return report_page(runs, places);
}

}  // namespace

fs::path rewrite_report(const fs::path& folder) {
    fs::path page = fs::absolute(folder) / "report.html";
    const std::string text = page_of(folder);
    // A folder that was copied without its hidden lists says nothing of its page, and the user asks for a new
    // one.
    const auto state_in = [&](std::string_view list) {
        return ChecksumList{folder / list}.state_of(page.filename());
    };
    const bool is_own = fs::exists(page) && state_in(output_list_name) != FileState::changed &&
                        state_in(result_list_name) != FileState::changed;
    (is_own ? replace_output : write_output)(page, text);
    return page;
}

}  // namespace pcclab
