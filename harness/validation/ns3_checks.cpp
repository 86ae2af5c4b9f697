#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "document/toml_text.hpp"
#include "formats/fabrics/topology_file.hpp"
#include "formats/text/line_reader.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

/// Every case sends 1000 bytes and their headers.
constexpr Bytes frame = 1048_B;

using ReferenceRow = std::map<std::string, std::string>;

std::vector<ReferenceRow> read_reference(const fs::path& path) {
    LineReader lines{path};
    lines.next();
    lines.split_cells(',');
    const std::vector<std::string> columns{lines.fields().begin(), lines.fields().end()};
    std::vector<ReferenceRow> rows;
    while (lines.next()) {
        lines.split_cells(',');
        lines.expect_fields(columns.size(), columns.size(), "a cell under each heading");
        ReferenceRow& row = rows.emplace_back();
        for (std::size_t i = 0; i < columns.size(); ++i) row[columns[i]] = lines.fields()[i];
    }
    return rows;
}

/// ns-3 cuts a frame's time to whole nanoseconds, so its 100 Gb/s links run 1% fast and its 400 Gb/s
/// links 4.8%.
Rate as_ns3_runs(Rate rate) {
    return Rate{std::llround(frame.bits() * 1e9 / static_cast<double>(to_nanoseconds(rate.time_for(frame))))};
}

/// Returns the same case with every link as fast as it is in ns-3, or nothing if no link gains half of the
/// tightest tolerance.
std::optional<ScenarioRequest> at_ns3s_rates(const fs::path& config) {
    const fabric::Topology topology = read_topology_file(config.parent_path() / "topology.txt").topology;
    std::string text = fmt::format("{} {} {}\n", topology.nodes(), topology.switches, topology.links.size());
    for (fabric::NodeId node = topology.hosts; node < topology.nodes(); ++node) {
        text += fmt::format("{}\n", topology.id_of(node));
    }
    std::set<Rate> rates;
    for (const fabric::Link& link : topology.links) {
        text += fmt::format("{} {} {} {}\n", topology.id_of(link.a), topology.id_of(link.b),
                            exact_text(as_ns3_runs(link.rate)), exact_text(link.delay));
        rates.insert(link.rate);
    }
    if (std::ranges::none_of(rates,
                             [](Rate rate) { return as_ns3_runs(rate).gbps() > 1.025 * rate.gbps(); })) {
        return std::nullopt;
    }

    // Only the links change, so the settings stay as they were imported for the nominal rates.
    const Scenario imported = load_scenario({.file = config});
    const fs::path folder = config.string() + ".imported";
    for (const auto& [name, content] : imported.files) write_file(folder / name, content);
    ScenarioRequest request{.file = folder / "scenario.toml",
                            .topology = folder / "topology_as_ns3_runs.txt"};
    write_file(request.file, to_toml(imported.resolved));
    write_file(request.topology, text);
    // The import gives each rate but the lowest a rule for its ECN thresholds.
    rates.erase(rates.begin());
    for (const Rate rate : rates) {
        request.settings.push_back(fmt::format("switch.override.{}.rate={}", request.settings.size(),
                                               exact_text(as_ns3_runs(rate))));
    }
    return request;
}

struct Figure {
    const char* claim;
    const char* column;
    std::string metric;
    double scale;
    const char* unit;
    Band (*tolerance)(double theirs);
};

const std::array<Figure, 5> compared_figures{{
    {"mean completion time within 5%", "fct_mean_us", "flows.fct_us.mean", 1, " us",
     [](double theirs) {
         return Band{0.95 * theirs, 1.05 * theirs};
     }},
    {"p99 completion time within 10%", "fct_p99_us", "flows.fct_us.p99", 1, " us",
     [](double theirs) {
         return Band{0.9 * theirs, 1.1 * theirs};
     }},
    {"last finish within 10%", "last_finish_us", "sim_time_s", 1e6, " us",
     [](double theirs) {
         return Band{0.9 * theirs, 1.1 * theirs};
     }},
    {"peak queue within 25% or two packets", "queue_max_kb", sampled_queue_kb, 1, " KB",
     [](double theirs) {
         const double reach = std::max(0.25 * theirs, 2e-3 * static_cast<double>(frame.count()));
         return Band{std::max(0.0, theirs - reach), theirs + reach};
     }},
    {"pauses within a factor of two", "pauses", "pfc.pauses", 1, "",
     [](double theirs) {
         return Band{theirs / 2, theirs * 2};
     }},
}};

/// The runs are the case as it is, and then, if they differ enough, with its links as fast as ns-3's run.
CheckResult judge(const ReferenceRow& row, Runs outcomes) {
    CheckResult judgement;
    for (const Figure& figure : compared_figures) {
        // Elsewhere pauses are none, or so few that ns-3's own seeds range from 0 to 46.
        if (figure.metric == "pfc.pauses" && row.at("case") != "victim") continue;
        const double theirs = parse_number(row.at(figure.column)).value();
        const auto claim_of = [&](const FiguresBySeed& outcome) {
            const double ours = outcome[figure.metric] * figure.scale;
            return within(figure.claim, fmt::format("{:.0f}{}", theirs, figure.unit),
                          fmt::format("{:.0f}{}", ours, figure.unit) +
                              (theirs > 10 ? fmt::format(" ({:+.1f}%)", change(theirs, ours)) : ""),
                          ours, figure.tolerance(theirs));
        };
        judgement.claims.push_back(excused(claim_of(outcomes.front()), claim_of(outcomes.back()),
                                           "ns-3's whole-nanosecond clock runs its fastest links too fast. "
                                           "With our links at the rates that it gives them"));
    }
    if (row.at("config") == "rate" && row.at("case") != "single") {
        judgement.plots.push_back(
            {fmt::format("Deepest queue; ns-3's peak in the first 2 ms is {} KB", row.at("queue_max_kb")),
             "KB",
             Plot::Axis::microseconds,
             {outcomes[0].curve("queues", "seed 1"), outcomes[0].seeds[1].curve("queues", "seed 2")}});
    }
    return judgement;
}

}  // namespace

std::vector<Check> ns3_checks(const fs::path& traces) {
    const std::set<std::string> quick{"single", "incast2", "incast8", "victim"};
    std::vector<Check> checks;
    for (const ReferenceRow& row : read_reference(traces / "ns3/results.csv")) {
        const fs::path config = traces / "ns3" / row.at("case") / ("config_" + row.at("config") + ".txt");
        Check check{"ns3/" + row.at("case") + '/' + row.at("config"),
                    quick.contains(row.at("case")),
                    {on_seeds(hashing_seeds, config)},
                    [row](Runs outcomes) { return judge(row, outcomes); }};
        if (const auto request = at_ns3s_rates(config)) check.cases.push_back({*request, hashing_seeds});
        checks.push_back(std::move(check));
    }
    return checks;
}

}  // namespace pcclab::validation
