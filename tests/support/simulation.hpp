// Runs scenarios and starts firmware inside a test.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/packet/packet_backend.hpp"
#include "runtime/firmware.hpp"

namespace pcclab::test {

/// Reads a scenario from text, with KEY=VALUE settings over it. Its file is called test.toml.
Scenario scenario_from(const std::string& toml, const std::vector<std::string>& settings = {});

/// Runs a scenario in this process, without SystemC.
class Simulation {
public:
    explicit Simulation(const std::string& toml, const std::vector<std::string>& settings = {},
                        RunOptions options = {});

    /// Returns a figure of the summary. One that is null or missing is NaN, which fails every comparison.
    double operator[](std::string_view metric) const;
    /// Returns all that the result would hold, but for the host's figures.
    std::string fingerprint() const;
    /// Returns the texts of the findings of one kind, joined.
    std::string findings(std::string_view kind) const;

    Scenario scenario;
    RunRecord record;

private:
    std::shared_ptr<struct Summary> summary_;
};

/// Returns options under which a run leaves in `count` how many probe bodies its devices hold at its end.
RunOptions counting_probe_bodies(std::size_t& count);

/// Returns the message of the InputError that `action` throws, or "no error".
std::string complaint(const std::function<void()>& action);

/// These compile firmware and start it on one 400 Gb/s port.
std::shared_ptr<cores::Firmware> start_source(const std::string& source);
std::shared_ptr<cores::Firmware> start_builtin(const std::string& name,
                                               const std::map<std::string, std::uint32_t>& parameters = {});

/// Returns a scenario with `hosts` on one switch, followed by the text of a job.
std::string star(int hosts, const std::string& job);

}  // namespace pcclab::test
