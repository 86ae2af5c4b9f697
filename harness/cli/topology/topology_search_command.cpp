#include "cli/topology/topology_search_command.hpp"

#include "cli/experiment_session.hpp"
#include "experiment/topology-search/search_files.hpp"
#include "experiment/topology-search/search_setup.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

struct TopologySearchOptions : ExperimentOptions {
    DesignSearchLimits limits;
};

int topology_search_command(const TopologySearchOptions& options) {
    compile_each_firmware_once();
    const DesignSearchSetup setup{options.request, options.limits, options.processes()};
    const DesignSearchPlan& plan = setup.plan();
    if (plan.finalists != 0) {
        if (setup.has_default_job()) say("note", "with no job given, the second stage trains GPT-3 13B");
        const Scenario scenario = setup.load_job();
        say_remarks({&scenario, 1});
    }

    ExperimentSession session{options,          "search",          setup.name(),
                              setup.identity(), setup.most_runs(), {"sim_time_s"}};
    const DesignSearchResult result =
        search_designs(plan, session.experiment(),
                       [&](double done, const std::string& detail) { session.set_progress(done, detail); });
    const Json document = search_document(setup.name(), plan, result);
    session.finish(document, search_csv(document), search_page(document), search_text(document));
    for (const FabricDesign& design : result.designs) {
        if (design.trial && !design.trial->error.empty())
            say("failed", design.name + ": " + design.trial->error);
    }
    hold_metrics(options.metrics);
    return interrupted() ? exit_status::interrupted : exit_status::done;
}

}  // namespace

void add_prices_option(const Command& command, std::string& file) {
    command.option("--prices", file, "FILE", "A price list, in place of the built-in estimates").input();
}

void add_topology_search_command(const Command& topology) {
    topology.add(
        "search", "Search ATOP's template for fabrics that cost less or run faster", topology_search_command,
        [](const Command& command, TopologySearchOptions& options) {
            command
                .option("FILE", options.request.file, "",
                        "A scenario or topology that gives the GPUs and NICs, and perhaps the job")
                .scenario()
                .required();
            command
                .option("--radix", options.limits.radix, "N",
                        "A switch's ports at a NIC's whole rate; by default the input's largest")
                .within(2, 1024);
            command
                .option("--ports", options.limits.ports, "N",
                        "The most links of a GPU, which share its NIC's rate")
                .within(1, 8)
                .show_default();
            command.option("--max-cost", options.limits.most_usd, "USD", "The most that a design may cost");
            add_prices_option(command, options.limits.prices);
            command
                .option("--budget", options.limits.budget, "N",
                        "Designs to score; 5000 unless --minutes is given")
                .within(1, 1'000'000);
            command.option("--minutes", options.limits.minutes, "M", "End the first stage after this long");
            command
                .option("--population", options.limits.population, "N",
                        "Designs in each of NSGA-II's generations")
                .within(8, 4096)
                .show_default();
            command
                .option("--finalists", options.limits.finalists, "N",
                        "Designs of the front that run the job; 0 leaves that stage out")
                .within(0, 1000)
                .show_default();
            command.option("--firmware", options.request.firmware, "SOURCE",
                           "Run the job on packets, under this. " + firmware_help());
            add_experiment_options(command, options);
        });
}

}  // namespace pcclab
