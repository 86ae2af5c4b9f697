// The fixture of the tests that run in the virtual machine of tools/with-soft-roce. That machine is slow and
// may be paused at any moment, so the tests bound a time only from the side that no delay can cross, or with
// room to spare.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "results/json.hpp"
#include "support/made_up_card.hpp"
#include "support/simulation.hpp"
#include "system/process.hpp"

namespace pcclab::test {

class OnSoftRoce : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    /// Runs pcclab's command line in a fork of this process, since the program takes seconds to load here.
    /// What it prints goes to the files `out` and `err`.
    std::unique_ptr<ChildProcess> start(const std::string& words) const;
    /// Waits for the command, which must end with `status`, and returns its --json document.
    Json finish(ChildProcess& child, int status) const;
    Json json(const std::string& words, int status = 0) const { return finish(*start(words), status); }
    /// Runs `hosts` ranks on verbs, with `job` as the job's keys.
    Json measure(int hosts, const std::string& job, const std::string& options = "", int status = 0) const;

    /// If the summary lacks the metric, returns NaN, which fails every comparison.
    static double at(const Json& summary, const std::string& metric) {
        return number_at(summary, metric).value_or(NAN);
    }
    void must(const std::string& command) const;
    /// Puts a netem queue on each interface that the pattern names, until the test ends.
    void shape(const std::string& interfaces, const std::string& netem) const;
    /// From here on, commands see rxe0 to rxe3 as cards with DCQCN settings and counters that the test can
    /// change.
    void disguise_as_cards();
    /// Reads the real device's counter, even when the devices are disguised.
    static std::uint64_t packets_sent(int device);
    /// Returns once rxe0 has sent well over what setting up takes.
    static void await_traffic();

    MadeUpCards here;

private:
    bool is_disguised_ = false;
};

}  // namespace pcclab::test
