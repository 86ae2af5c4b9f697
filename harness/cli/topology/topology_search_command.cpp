#include "cli/topology/topology_search_command.hpp"

#include <fmt/core.h>

#include <numeric>

#include "cli/experiment_session.hpp"
#include "experiment/topology-search/search_files.hpp"
#include "formats/price_list.hpp"
#include "scenario/topology/loaded_topology.hpp"
#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

struct TopologySearchOptions : ExperimentOptions {
    int radix = 0;
    int ports = 2;
    double most_usd = INFINITY;
    std::string prices;
    int budget = 0;
    double minutes = INFINITY;
    int population = 128;
    int finalists = 24;
};

/// The input gives the GPUs, their servers and their NICs' rate, and by default the switches' size.
DesignSpace space_around(const LoadedTopology& given, const TopologySearchOptions& options) {
    const fabric::Topology& topology = given.topology();
    const Origin origin{options.request.file};
    if (topology.servers() < 2 || topology.hosts % topology.gpus_per_server != 0 || topology.links.empty()) {
        throw InputError(
            origin, "a search needs two or more servers, all full",
            fmt::format("write hosts = {}", std::max(2U, topology.servers()) * topology.gpus_per_server));
    }
    if (topology.gpus_per_nic > 1)
        throw InputError(origin, "the template gives each GPU a NIC of its own", "leave out gpus_per_nic");
    DesignSpace space{{.hosts = topology.hosts,
                       .gpus_per_server = topology.gpus_per_server,
                       .link_delay = topology.links[0].delay,
                       .nvlink = topology.nvlink},
                      given.gpu != nullptr ? std::string{given.gpu->name} : ""};
    for (HostId host = 0; host < topology.hosts; ++host)
        space.nic_rate = std::max(space.nic_rate, given.wiring->node_rate(host));
    space.ports = static_cast<std::uint32_t>(options.ports);
    if (space.unit() < fabric::slowest_link || Rate{4 * space.unit().bps()} > fabric::fastest_link)
        throw InputError(origin, "the links would be too slow or too fast to simulate",
                         "give the GPUs links of 10 Mb/s to 4 Tb/s in all");
    const std::int64_t own_radix = divide_up(radix_of(*given.wiring).capacity.bps(), space.nic_rate.bps());
    space.radix = static_cast<std::uint32_t>(
        options.radix != 0 ? options.radix : std::clamp<std::int64_t>(own_radix, 2, 1024));
    return space;
}

/// For an input with no job: each server a tensor-parallel group, in a pipeline of up to four stages.
std::string usual_job(const DesignSpace& space) {
    const std::uint32_t servers = space.link_parameters.hosts / space.link_parameters.gpus_per_server;
    return fmt::format(
        "[[job]]\nkind = \"training\"\nmodel = \"gpt3-13b\"\ngpu = \"h100\"\ntp = {}\npp = {}\nmicrobatches "
        "= 8\n",
        std::gcd(space.link_parameters.gpus_per_server, 8U), std::gcd(servers, 4U));
}

DesignSearchPlan plan_search(const TopologySearchOptions& options, const LoadedTopology& given) {
    constexpr std::size_t usual_budget = 5000, largest_budget = 1'000'000, on_slurm = 8;
    if (!(options.minutes > 0))
        throw InputError({"--minutes"}, "this is no time to search in", "write more than 0");
    if (!(options.most_usd >= 0))
        throw InputError({"--max-cost"}, "this is no price", "write a number of dollars");
    DesignSearchPlan plan{space_around(given, options), options.prices, read_prices(options.prices),
                          options.most_usd};
    plan.budget = options.budget != 0 ? static_cast<std::size_t>(options.budget)
                                      : (std::isinf(options.minutes) ? usual_budget : largest_budget);
    plan.seconds = 60 * options.minutes;
    plan.population = static_cast<std::size_t>(options.population);
    plan.shares = options.jobs != 0 ? static_cast<std::size_t>(options.jobs)
                                    : (options.place == "slurm" ? on_slurm : usable_cores());
    const double seed = options.request.seed.empty() ? 1 : parse_number(options.request.seed).value_or(-1);
    if (seed < 0 || seed != std::floor(seed))
        throw InputError({"--seed"}, "this is not a seed", "write a whole number from 0");
    plan.seed = static_cast<std::uint32_t>(std::fmod(seed, 0x1p32));
    plan.finalists = static_cast<std::size_t>(options.finalists);

    plan.job = options.request;
    std::erase_if(plan.job.settings,
                  [](const std::string& setting) { return setting.starts_with("topology."); });
    plan.job.shorthands.insert(plan.job.shorthands.begin(),
                               plan.job.firmware.empty() ? "backend=flow" : "backend=packet");
    plan.check();
    return plan;
}

int topology_search_command(const TopologySearchOptions& options) {
    if (!options.request.topology.empty())
        throw InputError({"--topology"}, "a search takes its topology from FILE", "name it there");
    compile_each_firmware_once();
    std::vector<std::string> own_settings = options.request.settings;
    std::erase_if(own_settings, [](const std::string& setting) { return !setting.starts_with("topology."); });
    const LoadedTopology given = load_topology(options.request.file, own_settings);
    DesignSearchPlan plan = plan_search(options, given);

    const TemporaryFolder scratch;
    if (!options.request.workload.empty() && !given.has_jobs) plan.job.file.clear();
    if (options.request.workload.empty() && !given.has_jobs) {
        write_file(plan.job.file = scratch.path() / "gpt3-13b.toml", usual_job(plan.space));
        if (plan.finalists != 0) say("note", "with no job given, the second stage trains GPT-3 13B");
    }
    if (plan.finalists != 0) {
        // A mistake in the job should not wait for the first stage to end.
        ScenarioRequest trial = plan.job;
        if (!given.has_jobs) trial.topology = options.request.file;
        trial.settings.insert(trial.settings.end(), own_settings.begin(), own_settings.end());
        const Scenario scenario = load_scenario(trial);
        say_remarks({&scenario, 1});
    }

    std::vector<std::string> identity = run_words(options.request);
    identity.push_back(
        fmt::format("{} {} {} {}", plan.space.radix, plan.space.ports, plan.most_usd, plan.population));
    ExperimentSession session{
        options,       "search", given.name, identity, plan.finalists + plan.space.known_designs().size(),
        {"sim_time_s"}};
    const DesignSearchOutcome outcome =
        search_designs(plan, session.experiment(),
                       [&](double done, const std::string& detail) { session.set_progress(done, detail); });
    const Json document = search_document(given.name, plan, outcome);
    session.finish(document, search_csv(document), search_page(document), search_text(document));
    for (const Design& design : outcome.designs) {
        if (design.trial && !design.trial->error.empty())
            say("failed", design.name + ": " + design.trial->error);
    }
    hold_metrics(options.metrics);
    return interrupted() ? exit_status::interrupted : exit_status::done;
}

}  // namespace

void add_prices_option(const Command& command, std::string& file) {
    command.option("--prices", file, "FILE", "A price list, in place of the built-in estimates");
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
                .option("--radix", options.radix, "N",
                        "A switch's ports at a NIC's whole rate; by default the input's largest")
                .within(2, 1024);
            command
                .option("--ports", options.ports, "N", "The most links of a GPU, which share its NIC's rate")
                .within(1, 8)
                .show_default();
            command.option("--max-cost", options.most_usd, "USD", "The most that a design may cost");
            add_prices_option(command, options.prices);
            command
                .option("--budget", options.budget, "N", "Designs to score; 5000 unless --minutes is given")
                .within(1, 1'000'000);
            command.option("--minutes", options.minutes, "M", "End the first stage after this long");
            command
                .option("--population", options.population, "N", "Designs in each of NSGA-II's generations")
                .within(8, 4096)
                .show_default();
            command
                .option("--finalists", options.finalists, "N",
                        "Designs of the front that run the job; 0 leaves that stage out")
                .within(0, 1000)
                .show_default();
            command.option("--firmware", options.request.firmware, "SOURCE",
                           "Run the job on packets, under this. " + firmware_help());
            add_experiment_options(command, options);
        });
}

}  // namespace pcclab
