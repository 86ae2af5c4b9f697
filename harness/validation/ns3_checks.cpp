#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/topology_file.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"
#include "validation/check.hpp"

namespace pcclab::validation {
namespace {

constexpr std::size_t seeds = 5;
/// Every case sends 1000 bytes and their headers.
constexpr Bytes frame = 1048_B;

using Row = std::map<std::string, std::string>;

std::vector<Row> read_reference(const fs::path& path) {
    const std::vector<std::string> lines = split(trim(read_text(path)), '\n');
    const std::vector<std::string> columns = split(lines[0], ',');
    std::vector<Row> rows(lines.size() - 1);
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::vector<std::string> cells = split(lines[i + 1], ',');
        for (std::size_t column = 0; column < columns.size(); ++column) {
            rows[i][columns[column]] = cells.at(column);
        }
    }
    return rows;
}

/// ns-3 cuts a frame's time to whole nanoseconds, so its 100 Gb/s links run 1% fast and its 400 Gb/s
/// links 4.8%.
Rate as_ns3_runs(Rate rate) {
    return Rate{std::llround(frame.bits() * 1e9 / static_cast<double>(to_nanoseconds(rate.time_for(frame))))};
}

/// The same case with every link as fast as it is in ns-3. Nothing if no link gains half of the tightest
/// tolerance.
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

    ScenarioRequest request{.file = config, .topology = config.parent_path() / "topology_as_ns3_runs.txt"};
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
    bool (*holds)(double ours, double theirs);
};

const std::array<Figure, 4> compared_figures{{
    {"mean completion time within 5%", "fct_mean_us", "flows.fct_us.mean", 1, " us",
     [](double ours, double theirs) { return std::abs(ours / theirs - 1) <= 0.05; }},
    {"last finish within 10%", "last_finish_us", "sim_time_s", 1e6, " us",
     [](double ours, double theirs) { return std::abs(ours / theirs - 1) <= 0.1; }},
    {"peak queue within 25% or two packets", "queue_max_kb", sampled_queue_kb, 1, " KB",
     [](double ours, double theirs) {
         return std::abs(ours - theirs) <= std::max(0.25 * theirs, 2e-3 * static_cast<double>(frame.count()));
     }},
    {"pauses within a factor of two", "pauses", "pfc.pauses", 1, "",
     [](double ours, double theirs) { return ours <= 2 * theirs && theirs <= 2 * ours; }},
}};

double mean_of(std::span<const Outcome> outcomes, const Figure& figure) {
    double total = 0;
    for (const Outcome& outcome : outcomes) total += outcome[figure.metric] * figure.scale;
    return total / static_cast<double>(outcomes.size());
}

/// A miss is a known one only if it goes away when the links run as fast as ns-3's do.
Judgement judge(const Row& row, std::span<const Outcome> outcomes) {
    Judgement judgement;
    for (const Figure& figure : compared_figures) {
        // Elsewhere pauses are none, or so few that ns-3's own seeds range from 0 to 46.
        if (figure.metric == "pfc.pauses" && row.at("case") != "victim") continue;
        const double theirs = parse_number(row.at(figure.column)).value();
        const auto text = [&](double value) {
            return fmt::format("{:.0f}{}", value, figure.unit) +
                   (theirs > 10 ? fmt::format(" ({:+.1f}%)", 100 * (value / theirs - 1)) : "");
        };
        const double ours = mean_of(outcomes.first(seeds), figure);
        Claim claim{figure.claim, fmt::format("{:.0f}{}", theirs, figure.unit), text(ours),
                    pass_if(figure.holds(ours, theirs))};
        if (const double matched = mean_of(outcomes.subspan(seeds), figure);
            claim.verdict == Verdict::fail && figure.holds(matched, theirs)) {
            claim.verdict = Verdict::known_miss;
            claim.note =
                "ns-3's whole-nanosecond clock runs its fastest links too fast. With our links at the rates "
                "that it gives them, ours is " +
                text(matched) + '.';
        }
        judgement.claims.push_back(claim);
    }
    if (row.at("config") == "rate" && row.at("case") != "single") {
        judgement.plots.push_back(
            {fmt::format("Deepest queue; ns-3's peak in the first 2 ms is {} KB", row.at("queue_max_kb")),
             "KB",
             Plot::Axis::microseconds,
             {outcomes[0].curve("queues", "seed 1"), outcomes[1].curve("queues", "seed 2")}});
    }
    return judgement;
}

}  // namespace

std::vector<Check> ns3_checks(const fs::path& traces) {
    const std::set<std::string> quick{"single", "incast2", "incast8", "victim"};
    std::vector<Check> checks;
    for (const Row& row : read_reference(traces / "ns3/results.csv")) {
        const fs::path config = traces / "ns3" / row.at("case") / ("config_" + row.at("config") + ".txt");
        Check check{"ns3/" + row.at("case") + '/' + row.at("config"),
                    quick.contains(row.at("case")),
                    {},
                    [row](std::span<const Outcome> outcomes) { return judge(row, outcomes); }};
        for (std::optional<ScenarioRequest> request :
             {std::optional{ScenarioRequest{.file = config}}, at_ns3s_rates(config)}) {
            for (std::size_t seed = 1; request && seed <= seeds; ++seed) {
                request->seed = std::to_string(seed);
                check.trials.push_back(*request);
            }
        }
        checks.push_back(std::move(check));
    }
    return checks;
}

}  // namespace pcclab::validation
