#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/topology/topology_search_command.hpp"
#include "experiment/topology-search/score.hpp"
#include "formats/price_list.hpp"
#include "observe/topology/description.hpp"
#include "observe/topology/drawing.hpp"
#include "observe/topology/export.hpp"
#include "results/cells.hpp"
#include "scenario/topology/loaded_topology.hpp"
#include "support/text.hpp"
#include "system/output_file.hpp"
#include "system/table.hpp"

namespace pcclab {
namespace {

struct TopologyOptions {
    bool json = false;
    std::vector<std::string> files;
    std::string file;
    std::vector<std::string> settings;
    std::string prices;
    std::string out;
    std::string failures = "auto";
    std::string format;
    double seconds = 30;
};

void say_note(const std::string& note) {
    say("note", note);
}

LoadedTopology load_input(const TopologyOptions& options) {
    LoadedTopology loaded = load_topology(options.file, options.settings);
    for (const std::string& note : loaded.notes) say_note(note);
    return loaded;
}

void write_unless_input(const TopologyOptions& options, std::string_view text) {
    std::error_code is_new;
    if (fs::equivalent(options.out, options.file, is_new))
        throw InputError({options.out}, "this is the input", "name another file");
    write_output(options.out, text);
}

int show_topology(const TopologyOptions& options) {
    const fabric::PriceList prices = read_prices(options.prices);
    const LoadedTopology loaded = load_input(options);
    Json json = describe_topology(*loaded.wiring, prices, value_in(failure_scopes, options.failures).value());
    json["prices"] = options.prices.empty() ? "estimates" : options.prices;
    if (!options.out.empty()) write_unless_input(options, draw_topology(*loaded.wiring));
    if (options.json) {
        fmt::print("{}", to_text(json));
        return exit_status::done;
    }
    fmt::print("{}\n\n{}\n", loaded.name, description_text(json));
    fmt::print("{}\n", options.prices.empty() ? "The prices are estimates. `pcclab topology prices` prints "
                                                "the list, to edit and give as --prices."
                                              : printable("The prices are those of " + options.prices +
                                                          ", and estimates where it has none."));
    fmt::print("{}\n", options.out.empty() ? "--draw FILE.svg makes a drawing."
                                           : "Drawing: " + printable(fs::absolute(options.out).string()));
    return exit_status::done;
}

int export_topology(const TopologyOptions& options) {
    const TopologyExporter& exporter = options.format.empty()
                                           ? topology_exporter_for(options.out)
                                           : *row_named(topology_exporters(), options.format);
    const auto [text, warnings] = exporter.write(load_input(options), {options.file});
    for (const std::string& warning : warnings) say("warning", warning);
    if (!options.out.empty()) write_unless_input(options, text);
    if (options.json) {
        fmt::print(
            "{}",
            to_text({{"format", exporter.name},
                     {options.out.empty() ? "text" : "file", options.out.empty() ? text : options.out}}));
    } else {
        fmt::print("{}", options.out.empty() ? text : "Wrote " + printable(options.out) + '\n');
    }
    return exit_status::done;
}

int bound_topology(const TopologyOptions& options) {
    if (!(options.seconds > 0 && options.seconds <= 1e6))
        throw InputError({"--seconds"}, "this time is out of range", "write more than 0, up to a million");
    const LoadedTopology loaded = load_input(options);
    require_two_gpus(loaded.topology(), {options.file});
    const Json bounds = describe_bounds(*loaded.wiring, options.seconds);
    fmt::print("{}", options.json ? to_text(bounds) : loaded.name + "\n\n" + bounds_text(bounds));
    std::fflush(stdout);
    for (const Json& note : bounds["notes"]) say("note", note.get<std::string>());
    return exit_status::done;
}

int score_topologies(const TopologyOptions& options) {
    const Json json =
        score_topology_files(options.files, options.settings, read_prices(options.prices), say_note);
    Table table{{{"topology"}}};
    table.rows[0].insert(table.rows[0].end(), design_objectives.begin(), design_objectives.end());
    for (const Json& score : json["scores"]) {
        std::vector<std::string>& row = table.rows.emplace_back(1, score.value("name", ""));
        for (const char* objective : design_objectives)
            row.push_back(cells::figure(number_at(score, objective)));
    }
    if (!options.out.empty()) write_output(options.out, to_compact_text(json));
    fmt::print("{}", options.json ? to_text(json) : table.text());
    return exit_status::done;
}

int print_prices(const TopologyOptions& options) {
    fmt::print(
        "{}", options.json ? to_text({{"text", default_prices_text()}}) : std::string{default_prices_text()});
    return exit_status::done;
}

void add_topology_input(const Command& command, TopologyOptions& options) {
    command
        .option("FILE", options.file, "",
                "A scenario, which needs no job here, or another simulator's topology")
        .scenario()
        .required();
    command.option("--set", options.settings, "KEY=VALUE",
                   "A key of the topology, such as topology.hosts=4096");
}

}  // namespace

void add_topology_commands(const Command& program) {
    const Command topology = program.group("topology", "Describe, export, bound and search for fabrics");
    topology.add("show", "Counts, path lengths, a bill of materials, a cost and a drawing", show_topology,
                 [](const Command& command, TopologyOptions& options) {
                     add_topology_input(command, options);
                     add_prices_option(command, options.prices);
                     command
                         .option("--failures", options.failures, "WHICH",
                                 "The switches to fail in turn; auto takes a sample of a large fabric's")
                         .one_of(names_in(failure_scopes))
                         .show_default();
                     command.option("--draw", options.out, "FILE.svg", "Write a drawing");
                 });
    topology.add("export", "Write a topology for SimAI, HPCC or Graphviz", export_topology,
                 [](const Command& command, TopologyOptions& options) {
                     add_topology_input(command, options);
                     command
                         .option("--format", options.format, "NAME",
                                 "By default simai, or dot for a file whose name ends so")
                         .one_of(names_in(topology_exporters()));
                     command.option("-o,--out", options.out, "FILE", "In place of standard output");
                 });
    topology.add("bounds", "How fast AllReduce, AllGather and AlltoAll can be", bound_topology,
                 [](const Command& command, TopologyOptions& options) {
                     add_topology_input(command, options);
                     command
                         .option("--seconds", options.seconds, "S",
                                 "After about this long, give the interval that was reached")
                         .show_default();
                 });
    topology.add(
        "score", "The figures by which a search's first stage judges", score_topologies,
        [](const Command& command, TopologyOptions& options) {
            command.option("FILE", options.files, "", "Scenarios or topology files").scenario().required();
            command.option("--set", options.settings, "KEY=VALUE", "A key of every topology");
            add_prices_option(command, options.prices);
            command.option("--out", options.out, "FILE", "Also write the scores here, as JSON");
        });
    add_topology_search_command(topology);
    topology.add("prices", "Print the price list, whose figures are estimates, to edit", print_prices,
                 [](const Command&, TopologyOptions&) {});
}

}  // namespace pcclab
