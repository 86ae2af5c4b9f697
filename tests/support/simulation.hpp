#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/packet/packet_backend.hpp"
#include "runtime/firmware.hpp"

namespace pcclab::test {

/// A scenario given as text, with KEY=VALUE settings over it. Its file is called test.toml.
Scenario scenario_from(const std::string& toml, const std::vector<std::string>& settings = {});

/// A run in this process, without SystemC.
class Simulation {
public:
    explicit Simulation(const std::string& toml, const std::vector<std::string>& settings = {},
                        PacketOptions options = {});

    /// A figure of the summary. NaN, which fails every comparison, if it is null or missing.
    double operator[](std::string_view metric) const;
    /// All that the result would hold, but for the host's figures.
    std::string fingerprint() const;
    /// The findings of one kind, run together.
    std::string findings(std::string_view kind) const;

    Scenario scenario;
    RunRecord record;

private:
    std::shared_ptr<struct Summary> summary_;
};

/// The message of the InputError that `action` throws, or "no error".
std::string complaint(const std::function<void()>& action);

/// Compiled and started on one 400 Gb/s port.
std::shared_ptr<cores::Firmware> start_source(const std::string& source);
std::shared_ptr<cores::Firmware> start_builtin(const std::string& name,
                                               const std::map<std::string, std::uint32_t>& parameters = {});

/// `hosts` on one switch, and then the text of a job.
std::string star(int hosts, const std::string& job);

}  // namespace pcclab::test
