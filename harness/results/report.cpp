#include "results/report.hpp"

#include "results/tables.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

/// With no "<" in it, nothing in a user's names can close the element that holds it.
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

}  // namespace

std::string build_page(std::string_view script, const Json& data) {
    std::string_view rest = find_embedded("dashboards/report/page.html").value();
    std::string page;
    for (std::size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
        const std::size_t close = rest.find("}}", open);
        const std::string_view name = rest.substr(open + 2, close - open - 2);
        page += rest.substr(0, open);
        if (name == "data") {
            page += inert(to_compact_text(data));
        } else {
            page +=
                find_embedded("dashboards/report/" + std::string{name == "script" ? script : name}).value();
        }
        rest.remove_prefix(close + 2);
    }
    return page += rest;
}

std::string report_page(std::span<const StoredRun> runs) {
    Json data{{"title", headline(runs[0])},
              {"tables",
               {{"figures", figures_table(runs).rows},
                {"collectives", collectives_table(runs).rows},
                {"differences", differences_table(runs).rows},
                {"expectations", expectations_table(runs).rows}}},
              {"runs", Json::array()}};
    for (const StoredRun& run : runs) {
        // Without the host's figures, the page is the same on every run, and names no path of this machine.
        Json summary = run.summary;
        summary.erase("host");
        data["runs"].push_back({{"label", run.label},
                                {"summary", std::move(summary)},
                                {"series", run.series},
                                {"scenario", run.scenario}});
    }
    return build_page("report.js", data);
}

}  // namespace pcclab
