#include "observe/topology/description.hpp"

#include <fmt/core.h>

#include "analysis/distances.hpp"
#include "analysis/tree_packing.hpp"
#include "results/figures.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "system/table.hpp"
#include "units/quantity_text.hpp"
#include "workload/load_meter.hpp"

namespace pcclab {
namespace {

using namespace fabric;

/// Returns the largest ratio, over the quick cuts, of what the NICs could send across a cut to what it
/// carries.
double oversubscription_of(const Wiring& wiring, const CapacityGraph& graph) {
    double most = 1;
    for (const Partition& cut : quick_cuts(graph)) {
        std::vector<double> inside(cut.out_gbps.size());
        double all = 0;
        for (const HostId gpu : graph.gpus()) {
            double own = 0;
            for (PortId port = wiring.first_port(gpu); port < wiring.first_port(gpu + 1); ++port)
                own += wiring.sends(port) ? wiring.link(port).rate.gbps() : 0;
            inside[cut.part_of[gpu]] += own;
            all += own;
        }
        for (std::size_t part = 0; part < inside.size(); ++part) {
            if (cut.out_gbps[part] > 0)
                most = std::max(most, std::min(inside[part], all - inside[part]) / cut.out_gbps[part]);
        }
    }
    return most;
}

double effort_for(FailureScope failures, const Topology& topology) {
    // Trying every failure of 4096 GPUs takes a few seconds. Above that, a sample keeps the answer quick.
    constexpr std::uint32_t most_for_all = 4096;
    constexpr double whole_effort = 1.5e10, sample_effort = 1e9;
    if (failures == FailureScope::all) return INFINITY;
    return topology.hosts <= most_for_all ? whole_effort : sample_effort;
}

Json bill_json(const BillOfMaterials& bill) {
    using enum BillOfMaterials::Part;
    constexpr auto part_names = std::to_array<Named<BillOfMaterials::Part>>({{network_switch, "switch"},
                                                                             {nic, "nic"},
                                                                             {copper, "copper"},
                                                                             {fibre, "fibre"},
                                                                             {transceiver, "transceiver"}});
    Json lines = Json::array();
    for (const BillOfMaterials::Item& line : bill.items) {
        lines.push_back({{"part", name_in(part_names, line.part)},
                         {"gbps", line.rate.gbps()},
                         {"metres", if_known(line.metres != 0, line.metres)},
                         {"count", line.count},
                         {"each_usd", line.each_usd}});
    }
    return lines;
}

std::string gbps_text(double gbps) {
    return gbps >= 1e4 ? fmt::format("{:.5g} Tb/s", gbps / 1000) : fmt::format("{:.5g} Gb/s", gbps);
}

/// Returns a check that is true until `seconds` after the wall time `start`.
ShouldContinue until(double start, double seconds) {
    const auto end = std::chrono::steady_clock::now() +
                     std::chrono::duration<double>{start + seconds - own_usage().wall_s};
    return [end] { return std::chrono::steady_clock::now() < end; };
}

/// Describes a cut by its smaller side.
Json cut_json(const CapacityGraph& graph, const Topology& topology, const CutBound& bound) {
    std::vector<HostId> others;
    std::ranges::set_difference(graph.gpus(), bound.side, std::back_inserter(others));
    const bool is_smaller = bound.side.size() <= others.size();
    return {
        {"side", (is_smaller ? "out of " : "into ") + hosts_text(topology, is_smaller ? bound.side : others)},
        {"gbps", bound.cut_gbps},
        {"tightest", bound.is_tightest}};
}

}  // namespace

std::string dollars_text(double usd) {
    return '$' + with_commas(static_cast<std::uint64_t>(std::llround(usd)));
}

Json describe_topology(const Wiring& wiring, const PriceList& prices, FailureScope failures) {
    const Topology& topology = wiring.topology();
    const CapacityGraph graph{wiring, CapacityGraph::Parts::network};
    const Distances whole = measure_distances(wiring);
    const FailureDistances failed = failures == FailureScope::none
                                        ? FailureDistances{}
                                        : measure_failures(wiring, effort_for(failures, topology));
    const SwitchRadix radix = radix_of(wiring);
    const BillOfMaterials bill = bill_of(wiring, prices);
    return {{"format", 1},
            {"gpus", topology.hosts},
            {"servers", topology.servers()},
            {"switches", topology.switches},
            {"links", topology.links.size()},
            {"hosts_relay", topology.hosts_relay},
            {"radix", if_known(radix.ports != 0, radix.ports)},
            {"port_gbps", if_known(radix.ports != 0, radix.port_rate.gbps())},
            {"diameter", whole.longest},
            {"apl", if_known(!std::isnan(whole.mean), whole.mean)},
            {"cut_off", whole.cut_off},
            {"apl_fail", if_known(!std::isnan(failed.distances.mean), failed.distances.mean)},
            {"cut_off_fail", if_known(failed.switches_tried != 0, failed.distances.cut_off)},
            {"failures_tried", failed.switches_tried},
            {"oversubscription", oversubscription_of(wiring, graph)},
            {"bisection_gbps", cut_in_halves(graph).out_gbps[0]},
            {"copper", bill.count(BillOfMaterials::Part::copper)},
            {"fibre", bill.count(BillOfMaterials::Part::fibre)},
            {"transceivers", bill.count(BillOfMaterials::Part::transceiver)},
            {"bill", bill_json(bill)},
            {"cost_usd", bill.cost_usd()}};
}

std::string description_text(const Json& description) {
    const auto number = [&](const char* key) { return number_at(description, key).value_or(NAN); };
    const auto count = [&](const char* key) { return with_commas(description[key]); };
    const auto paths = [&](const char* mean, const char* cut_off) {
        return (std::isnan(number(mean)) ? "-" : fmt::format("{:.5f} links", number(mean))) +
               (number(cut_off) > 0
                    ? fmt::format(", and {:.3g}% of the pairs have none", 100 * number(cut_off))
                    : "");
    };
    Table facts{{{"GPUs", count("gpus") + " in " + counted(description["servers"], "server") +
                              (description["hosts_relay"] == true ? "; hosts relay" : "")},
                 {"switches", count("switches")},
                 {"links", count("links")},
                 {"diameter", counted(description["diameter"], "link")},
                 {"average path", paths("apl", "cut_off")}}};
    if (number("radix") > 0)
        facts.rows[1][1] +=
            fmt::format(", the largest {} x {}", count("radix"), gbps_text(number("port_gbps")));
    if (const std::uint64_t tried = description["failures_tried"]; tried != 0) {
        facts.rows.push_back(
            {"with a switch failed",
             paths("apl_fail", "cut_off_fail") +
                 (tried != description["switches"] ? fmt::format(" (from {} tried)", tried) : "")});
    }
    facts.rows.push_back({"oversubscription", fmt::format("{:.3g} : 1", number("oversubscription"))});
    facts.rows.push_back({"between the halves", gbps_text(number("bisection_gbps"))});

    Table bill{{{"part", "count", "each", "cost"}}};
    for (const Json& line : description["bill"]) {
        const double each = line["each_usd"];
        bill.rows.push_back(
            {fmt::format("{}, {}{}", line.value("part", ""), gbps_text(line["gbps"]),
                         line["metres"].is_null() ? "" : fmt::format(", {} m", line.value("metres", 0))),
             with_commas(line["count"]), dollars_text(each), dollars_text(each * line.value("count", 0.0))});
    }
    bill.rows.push_back({"total", "", "", dollars_text(number("cost_usd"))});
    return facts.text(2) + '\n' + bill.text();
}

Json describe_bounds(const Wiring& wiring, double seconds) {
    const Topology& topology = wiring.topology();
    const CapacityGraph graph{wiring, CapacityGraph::Parts::with_nvlink};
    const double start = own_usage().wall_s;
    const CutBound allreduce = allreduce_cut(graph, until(start, 0.15 * seconds));
    const CutBound allgather = allgather_cut(graph, until(start, 0.35 * seconds));
    const CutBound alltoall = alltoall_cut(graph, until(start, 0.45 * seconds));
    const TreePacking packing = pack_trees(graph, until(start, seconds));
    const double ceiling = std::min(packing.ceiling_gbps, allreduce.gbps);
    const bool is_best = packing.gbps >= ceiling * (1 - 1e-6);

    Json notes = Json::array();
    if (!is_best) {
        notes.push_back(
            fmt::format("the best tree packing would take too long to find: it lies between {} and {}; "
                        "--seconds allows more",
                        gbps_text(packing.gbps), gbps_text(ceiling)));
    }
    for (const auto& [name, bound] : {std::pair{"AllReduce", &allreduce}, {"AllGather", &allgather}}) {
        if (!bound->is_tightest)
            notes.push_back(
                fmt::format("{}'s cuts would take too long to try: its bound holds, and a lower one may too; "
                            "--seconds allows more",
                            name));
    }
    return {
        {"format", 1},
        {"gpus", topology.hosts},
        {"allreduce_gbps", {{"lower", std::min(packing.gbps, allreduce.gbps)}, {"upper", allreduce.gbps}}},
        {"allgather_gbps", allgather.gbps},
        {"alltoall_gbps", alltoall.gbps},
        {"packing", {{"trees", packing.trees.size()}, {"best", is_best}, {"ceiling_gbps", ceiling}}},
        {"cuts",
         {{"allreduce", cut_json(graph, topology, allreduce)},
          {"allgather", cut_json(graph, topology, allgather)},
          {"alltoall", cut_json(graph, topology, alltoall)}}},
        {"notes", notes}};
}

std::string bounds_text(const Json& bounds) {
    Table table{{{"collective", "", "because of", "Gb/s", "GB/s"}}};
    const auto add = [&](const char* name, const char* side, double gbps, std::string why) {
        table.rows.push_back(
            {name, side, std::move(why), fmt::format("{:.6g}", gbps), fmt::format("{:.5g}", gbps / 8)});
    };
    const auto cut = [&](const char* key) {
        return fmt::format("{} {}", gbps_text(bounds["cuts"][key]["gbps"]),
                           bounds["cuts"][key].value("side", ""));
    };
    add("AllReduce", "at least", bounds["allreduce_gbps"]["lower"],
        "a packing of " + counted(bounds["packing"]["trees"], "tree"));
    add("", "at most", bounds["allreduce_gbps"]["upper"], cut("allreduce"));
    add("AllGather", "at most", bounds["allgather_gbps"], cut("allgather"));
    add("AlltoAll", "at most", bounds["alltoall_gbps"], cut("alltoall"));
    return table.text(3) +
           "\nThese are algorithm bandwidths: the size, as nccl-tests means it, over the time.\n";
}

}  // namespace pcclab
