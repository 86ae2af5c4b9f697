#include "support/simulation.hpp"

#include <nlohmann/json.hpp>

#include "backend/backend.hpp"
#include "backend/packet/deployment.hpp"
#include "results/data_files.hpp"
#include "results/summary.hpp"
#include "scenario/load.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {

struct Summary {
    Json json;
};

Scenario scenario_from(const std::string& toml, const std::vector<std::string>& settings) {
    const Workspace workspace;
    Scenario scenario = load_scenario({.file = workspace.write("test.toml", toml), .settings = settings});
    check_expectations(scenario);
    return scenario;
}

Simulation::Simulation(const std::string& toml, const std::vector<std::string>& settings, RunOptions options)
    : scenario(scenario_from(toml, settings)) {
    options.kernel = fabric::run_in_a_loop;
    record = run_scenario(scenario, options);
    summary_ = std::make_shared<Summary>(Summary{summarize(scenario, record)});
    summary_->json.erase("host");
}

double Simulation::operator[](std::string_view metric) const {
    return number_at(summary_->json, metric).value_or(NAN);
}

std::string Simulation::fingerprint() const {
    std::string flows;
    write_flows_csv(scenario, record, [&](std::string_view part) { flows += part; });
    return to_text(summary_->json) + flows + to_compact_text(series_json(scenario, record)) + record.log;
}

std::string Simulation::findings(std::string_view kind) const {
    std::string text;
    for (const Json& finding : summary_->json["findings"]) {
        if (finding["kind"] == kind) text += finding.value("text", "");
    }
    return text;
}

RunOptions counting_probe_bodies(std::size_t& count) {
    struct Counter final : Instrument {
        Counter(const fabric::Fabric& counted, std::size_t& result) : network(counted), total(result) {}
        void finish(RunRecord& /*record*/) override {
            total = 0;
            for (const fabric::Device* device : network.devices()) total += device->probe_bodies().size();
        }

        const fabric::Fabric& network;
        std::size_t& total;
    };
    return {.instruments = {[&count](Deployment& deployment) {
                return std::make_unique<Counter>(deployment.fabric(), count);
            }}};
}

std::string complaint(const std::function<void()>& action) {
    try {
        action();
    } catch (const InputError& error) {
        return error.what();
    }
    return "no error";
}

std::shared_ptr<cores::Firmware> start_source(const std::string& source) {
    const Workspace workspace;
    return std::make_shared<cores::Firmware>(obtain_firmware({workspace.write("probe.c", source)}).image,
                                             std::array{400_Gbps});
}

std::shared_ptr<cores::Firmware> start_builtin(const std::string& name,
                                               const std::map<std::string, std::uint32_t>& parameters) {
    auto firmware = std::make_shared<cores::Firmware>(obtain_firmware({name}).image, std::array{400_Gbps});
    const std::vector<cores::Parameter>& declared = firmware->catalog().in_slot(0)->parameters;
    for (const auto& [parameter, value] : parameters) {
        std::uint32_t id = 0;
        while (declared.at(id).description.name != parameter) ++id;
        if (!firmware->set_parameter(0, id, value)) throw std::logic_error("refused " + parameter);
    }
    return firmware;
}

std::string star(int hosts, const std::string& job) {
    return "[topology]\nkind = 'star'\nhosts = " + std::to_string(hosts) + "\n[[job]]\n" + job + '\n';
}

}  // namespace pcclab::test
