// How a scenario runs on real NICs: its [testbed] table.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "formats/host_list.hpp"
#include "units/units.hpp"

namespace pcclab {

/// In place of a firmware's name.
inline constexpr std::string_view native_firmware = "native";
inline constexpr std::uint32_t most_testbed_ranks = 1024;

/// Who sets the QPs' rates.
enum class RateControl : std::uint8_t {
    /// Whatever the card does for a QP that asks for nothing.
    plain,
    /// The scenario's firmware, on emulated cores.
    firmware,
    /// The program in one of the card's PCC slots.
    native,
};
inline constexpr std::array<std::string_view, 3> rate_control_names{"plain", "firmware", native_firmware};

enum class PollManner : std::uint8_t { automatic, busy, sleep };

struct TestbedChoice {
    /// What is not given is chosen. A host's ranks take the devices in turn.
    std::vector<std::string> devices;
    std::optional<std::uint32_t> port;
    std::optional<std::uint32_t> gid_index;
    /// The whole ToS byte.
    std::optional<std::uint32_t> traffic_class;

    /// Reached over ssh. With none, the ranks are where a launcher put them, or else here.
    std::vector<ListedHost> hosts;
    /// For a rank to arrive, to answer, or for anything to be delivered.
    Time timeout = 30s;

    RateControl control = RateControl::plain;
    bool verify = false;
    /// The cards have the scenario's settings while it runs.
    bool apply = false;
    /// PPCC's `local_port`.
    std::uint32_t pcc_port = 1;

    /// The most that one work request writes.
    Bytes write_size = 1_MiB;
    /// The most QPs between two ranks for flows of one priority.
    std::uint32_t flow_qps = 256;
    /// A QP's timeout is 4.096 us times two to this power.
    std::uint32_t ack_timeout = 17;
    /// nic.retries, as far as a QP's three bits go.
    std::uint32_t retries = 7;
    PollManner poll = PollManner::automatic;

    /// Under firmware: the most that a QP has unacknowledged, unless nic.window is set.
    Bytes in_flight = 1_MiB;
    /// Under firmware: the most that a QP sends at once to make up for the pacer's lateness.
    Bytes catch_up = 256_KiB;
};

struct Scenario;

/// The rate that the scenario gives this host's port. Firmware's rates are shares of it.
Rate stated_rate(const Scenario& scenario, std::uint32_t host);

}  // namespace pcclab
