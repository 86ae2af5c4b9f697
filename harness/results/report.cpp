#include "results/report.hpp"

#include <algorithm>

#include "results/job_alignment.hpp"
#include "results/staged_folder.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

std::string_view page_file(std::string_view name) {
    const auto found = find_embedded("dashboards/report/" + std::string{name});
    return found ? *found : find_embedded("dashboards/workbench/" + std::string{name}).value();
}

/// The text has no "<" in it, so that nothing in a user's names can close the element that holds it.
std::string inert(const std::string& json) {
    std::string text;
    text.reserve(json.size());
    for (const char c : json) {
        if (c == '<') {
            text += "\\u003c";
        } else {
            text += c;
        }
    }
    return text;
}

/// A script's `/* uses a.js b.js */` line names those that must come before it.
std::string with_those_used(std::string_view script) {
    constexpr std::string_view mark = "/* uses ";
    const std::string_view own = page_file(script);
    const std::size_t start = own.find(mark);
    std::string text;
    if (start != std::string_view::npos) {
        const std::string_view names =
            own.substr(start + mark.size(), own.find(" */", start) - start - mark.size());
        for (const std::string& name : split(names, ' ')) text += page_file(name);
    }
    return text += own;
}

}  // namespace

std::string build_page(std::string_view script, const Json& data, bool has_server) {
    std::string_view rest = page_file("page.html");
    std::string page;
    for (std::size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
        const std::size_t close = rest.find("}}", open);
        const std::string_view name = rest.substr(open + 2, close - open - 2);
        page += rest.substr(0, open);
        if (name == "data") {
            page += inert(to_compact_text(data));
        } else if (name == "script") {
            page += with_those_used(script);
        } else if (name == "connect") {
            page += has_server ? "'self'" : "'none'";
        } else {
            page += page_file(name);
        }
        rest.remove_prefix(close + 2);
    }
    return page += rest;
}

Json report_data(std::span<const StoredRun> runs, const std::vector<std::string>& folders) {
    std::vector<std::string> headlines;
    for (const StoredRun& run : runs) {
        if (std::ranges::count(headlines, headline(run)) == 0) headlines.push_back(headline(run));
    }
    Json data{{"title", join(headlines, "; ")},
              {"tables",
               {{"figures", figures_table(with_jobs_aligned(runs)).rows},
                {"collectives", collectives_table(runs).rows},
                {"prediction", prediction_table(runs).rows},
                {"latencies", latencies_table(runs).rows},
                {"differences", differences_table(runs).rows},
                {"expectations", expectations_table(runs).rows}}},
              {"runs", Json::array()}};
    for (const StoredRun& run : runs) {
        // Without the host's figures, the page is the same on every run, and names no path of this machine.
        Json summary = run.summary;
        summary.erase("host");
        const std::string folder = folders.empty() ? "." : folders.at(data["runs"].size());
        data["runs"].push_back({{"label", run.label},
                                {"folder", folder},
                                {"summary", std::move(summary)},
                                {"series", run.series},
                                {"scenario", run.scenario}});
    }
    return data;
}

std::string report_page(std::span<const StoredRun> runs, const std::vector<std::string>& folders) {
    return build_page("report.js", report_data(runs, folders));
}

std::vector<std::string> label_folders(std::span<const StoredRun> runs) {
    std::vector<std::string> folders;
    for (const StoredRun& run : runs) folders.push_back(folder_name(run.label));
    return folders;
}

std::string with_folder(std::string page, const fs::path& folder) {
    if (const std::size_t place = page.find("<main>"); place != std::string::npos) {
        page.insert(place, R"(<script type="application/json" id="folder">)" +
                               inert(to_compact_text(folder.string())) + "</script>");
    }
    return page;
}

}  // namespace pcclab
