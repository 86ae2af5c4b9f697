#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backend/testbed/control/calibration.hpp"
#include "backend/testbed/control/testbed_backend.hpp"
#include "cli/console.hpp"
#include "cli/scenario_options.hpp"
#include "cli/testbed/testbed_tools.hpp"
#include "results/testbed_record.hpp"
#include "scenario/testbed_choice.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct CalibrateOptions {
    bool json = false;
    ScenarioRequest request;
    std::string out;
    std::string time = "2s";
    int links = 2;
};

/// Of a list of hosts it takes the first two, however many slots the first has.
Scenario load_calibration(ScenarioRequest request, const std::string& text) {
    const TemporaryFolder folder;
    request.file = folder.path() / "calibration.toml";
    write_file(request.file, text);
    Scenario scenario = load_scenario(request);
    const std::vector<ListedHost>& hosts = scenario.testbed->hosts;
    if (hosts.size() < 2 || hosts[0].slots == 1) return scenario;
    request.shorthands.push_back(fmt::format("testbed.hosts=['{}', '{}']",
                                             ListedHost{hosts[0].name, 1, hosts[0].devices}.text(),
                                             hosts[1].text()));
    return load_scenario(request);
}

int report_calibration(const Calibration& calibration, const TestbedRecord& testbed,
                       const CalibrateOptions& options) {
    const auto links = static_cast<std::uint32_t>(options.links);
    const RankPlace& from = testbed.ranks[0].place;
    const RankPlace& to = testbed.ranks[1].place;
    write_fragment(
        calibration.fragment(links),
        {fmt::format("Measured from {} on {} to {} on {}, taken to be {} links apart:", from.device,
                     from.host, to.device, to.host, links),
         fmt::format("goodput {}, base RTT {}, {} for each message.", rounded_text(calibration.goodput),
                     rounded_text(calibration.base_rtt), rounded_text(calibration.message_cost))},
        options.out, options.json,
        {{"goodput_gbps", calibration.goodput.gbps()},
         {"link_rate_gbps", calibration.link_rate().gbps()},
         {"base_rtt_us", to_microseconds(calibration.base_rtt)},
         {"link_delay_us", to_microseconds(calibration.link_delay(links))},
         {"message_cost_us", to_microseconds(calibration.message_cost)},
         {"mtu", calibration.nic.mtu.count()}});
    return exit_status::done;
}

int calibrate_command(const CalibrateOptions& options) {
    const std::optional<Time> length = parse_quantity<Time>(options.time);
    if (!length || *length < 10ms || *length > 1h)
        throw InputError({"--time"}, "this is not a time from 10ms to 3600s", "write, for one, --time 2s");
    for (const std::string& setting : options.request.settings) {
        if (setting.starts_with("testbed.") || setting.starts_with("nic.")) continue;
        throw InputError({"--set " + printable(setting)}, "calibration has jobs of its own",
                         "set only keys of testbed and nic");
    }
    Calibration calibration;
    std::shared_ptr<const TestbedRecord> testbed;
    for (const CalibrationRun run : calibration_runs) {
        const Scenario scenario = load_calibration(options.request, calibration_scenario(run, *length));
        if (const std::optional<int> status = serve_launched_rank(scenario)) {
            if (*status != exit_status::done) return *status;
            continue;
        }
        check_fragment_place(options.out);
        catch_interrupts();
        const RunRecord record = run_on_testbed(scenario);
        if (record.ending.kind == fabric::Ending::Kind::interrupted) return exit_status::interrupted;
        if (record.ending.kind > fabric::Ending::Kind::duration) {
            say("error", "the run stalled: " + record.ending.message);
            if (options.json)
                fmt::print("{}",
                           to_text({{"error", record.ending.message}, {"status", exit_status::stalled}}));
            return exit_status::stalled;
        }
        calibration.learn(run, scenario, record);
        testbed = record.testbed;
    }
    return testbed ? report_calibration(calibration, *testbed, options) : exit_status::done;
}

}  // namespace

void add_testbed_calibrate_command(const Command& group) {
    group.add(
        "calibrate",
        "Measure link rate, base RTT and a message's cost between two ranks, as a scenario fragment",
        calibrate_command, [](const Command& command, CalibrateOptions& options) {
            add_testbed_options(command, options.request);
            command.option("-o,--out", options.out, "FILE", "Also write the fragment to this file");
            command.option("--time", options.time, "TIME", "For how long to measure the rate").show_default();
            command
                .option("--links", options.links, "N",
                        "How many links lie between the two: 2 with one switch")
                .within(1, 16)
                .show_default();
            command.option("--set", options.request.settings, "KEY=VALUE",
                           "A key of [testbed], such as testbed.poll=busy, or nic.mtu");
        });
}

}  // namespace pcclab
