#include "observe/explain/asked_flows.hpp"

#include <fmt/core.h>

#include <set>

#include "formats/text/csv.hpp"
#include "scenario/qp_planner.hpp"
#include "support/text.hpp"
#include "system/files.hpp"

namespace pcclab {
namespace {

/// A flow of the right job is nearer than any other, and then one with a right end.
auto distance_between(const FlowSelection::Choice& asked, const Connection& connection) {
    const auto apart = [](std::optional<HostId> host, HostId other) {
        return std::abs(std::int64_t{host.value_or(other)} - other);
    };
    const std::int64_t from = apart(asked.from, connection.from);
    const std::int64_t to = apart(asked.to, connection.to);
    return std::tuple{asked.job.value_or(connection.job) != connection.job, from != 0 && to != 0, from + to};
}

/// Calls `visit` with the cells of each row of a result's flows.csv, after its heading.
template <class Visit>
void visit_flow_rows(const fs::path& file, Visit visit) {
    const std::string text = read_file(file);
    CsvParser parser;
    std::vector<std::string_view> cells;
    for (std::size_t at = text.find('\n'), end = 0; at != std::string::npos; at = end) {
        end = text.find('\n', ++at);
        if (parser.add_line(std::string_view{text}.substr(at, end - at), ',') != CsvParser::Status::row_ended)
            continue;
        cells.clear();
        parser.get_cells(cells);
        visit(cells);
    }
}

}  // namespace

std::optional<NarrowedFlows> narrow_by_result(const Scenario& scenario, const FlowSelection& selection,
                                              const fs::path& folder, Time at) {
    constexpr std::size_t most = 24;
    enum Column : std::uint8_t { job, id, qp, src, dst, size, delivered, start, fct, ideal_fct, columns };
    if (selection.choices().front().tag || !fs::is_regular_file(folder / "flows.csv")) return std::nullopt;
    std::map<std::string, std::uint32_t, std::less<>> jobs;
    for (const auto& one : scenario.jobs) {
        CsvParser parser;
        std::vector<std::string_view> cell;
        if (parser.add_line(csv_text(one->header().name), ',') == CsvParser::Status::row_ended)
            parser.get_cells(cell);
        if (!cell.empty()) jobs.emplace(cell[0], one->header().index);
    }
    const double at_us = at == never ? INFINITY : to_microseconds(at - scenario.origin());
    // A flow ranks by having begun, by being under way, and then by the time that it lost, or by when it
    // ended.
    std::vector<std::pair<std::tuple<bool, bool, double>, FlowSelection::Choice>> ranked;
    visit_flow_rows(folder / "flows.csv", [&](const std::vector<std::string_view>& cells) {
        const auto index = cells.size() < columns ? jobs.end() : jobs.find(cells[job]);
        if (index == jobs.end()) return;
        const auto whole = [&](Column column) {
            return static_cast<std::uint32_t>(std::clamp(parse_number(cells[column]).value_or(0), 0.0, 1e9));
        };
        if (!selection.matches({index->second, whole(src), whole(dst)})) return;
        const double start_us = parse_number(cells[start]).value_or(INFINITY);
        const std::optional<double> fct_us = parse_number(cells[fct]);
        const bool has_begun = start_us < at_us;
        const bool is_over = at != never && start_us + fct_us.value_or(INFINITY) < at_us;
        // Of flows that never ended, the one that delivered least lost most.
        const double lost = fct_us ? *fct_us - parse_number(cells[ideal_fct]).value_or(0)
                                   : 1e18 - parse_number(cells[delivered]).value_or(0);
        ranked.push_back({{has_begun, !is_over,
                           !has_begun ? -start_us
                           : is_over  ? start_us + *fct_us
                                      : lost},
                          {index->second, whole(src), whole(dst), std::nullopt, whole(id)}});
    });
    if (ranked.size() <= most) return std::nullopt;
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.first; });
    std::vector<FlowSelection::Choice> choices;
    for (const auto& entry : std::span{ranked}.first(most)) choices.push_back(entry.second);
    return NarrowedFlows{FlowSelection{std::move(choices)}, ranked.size()};
}

std::vector<AskedQp> find_asked_qps(const Scenario& scenario, const FlowSelection& selection,
                                    const Origin& origin) {
    constexpr std::size_t most = 96;
    const QpPlanner planner{scenario};
    const FlowSelection::Choice& asked = selection.choices().front();
    std::vector<AskedQp> found;
    std::set<std::pair<HostId, std::uint64_t>> known;
    std::optional<Connection> nearest;
    bool is_on_nvlink = false;
    for (const auto& job : scenario.jobs) {
        job->demand([&](const Connection& connection, Bytes /*size*/) {
            const bool has_ends =
                selection.matches({connection.job, connection.from, connection.to, asked.tag, connection.id});
            if (stays_in_server(scenario.topology(), connection)) {
                is_on_nvlink |= has_ends && !asked.tag;
                return;
            }
            if (!nearest || distance_between(asked, connection) < distance_between(asked, *nearest))
                nearest = connection;
            for (std::uint32_t qp = 0; has_ends && qp < connection.qps && found.size() < most; ++qp) {
                const fabric::QpSpec spec = planner.data_qp(connection, qp, *scenario.lasting_routes);
                if (asked.tag.value_or(flow_tag_of(scenario, spec)) == flow_tag_of(scenario, spec) &&
                    known.emplace(spec.ends.source, mix(spec.label.bits(), spec.ends.destination)).second)
                    found.push_back({connection, qp, spec});
            }
        });
    }
    if (!found.empty()) return found;
    throw InputError(
        origin,
        is_on_nvlink ? "that traffic stays on NVLink, where it has no path or firmware"
                     : "the run has no such flow",
        nearest ? fmt::format("the nearest across the network is {}:{}, of the job {}", nearest->from,
                              nearest->to, in_quotes(scenario.jobs[nearest->job]->header().name))
                : "nothing in this run crosses the network");
}

}  // namespace pcclab
