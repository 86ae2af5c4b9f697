// What the reader of a job's keys is given.
#pragma once

#include "scenario/keys.hpp"
#include "support/random.hpp"

namespace pcclab {

inline constexpr Range<Bytes> transfer_sizes{1_B, largest_transfer};

/// One [[job]], with the keys that all kinds share already read.
struct JobKeys {
    Section& keys;
    Scenario& scenario;
    JobHeader header;
    /// The host of each rank.
    std::vector<HostId> hosts;
    Random random;
    /// The job's trace, if that has been read already.
    TraceInput* capture = nullptr;
    /// What the clock of the scenario's flow files reads at time 0, if it has several such files.
    std::optional<Time> flow_clock;
    /// The scenario's settings of NCCL, to which a log of nccl-tests adds those that it names.
    NcclSettings nccl = scenario.nccl;
};

/// Returns the earliest origin of the flow files that these jobs name, or nothing if they name fewer than
/// two.
std::optional<Time> shared_flow_clock(std::span<Section> jobs);

inline fabric::Priority read_priority(Section& keys, fabric::Priority fallback,
                                      std::string_view key = "priority") {
    return static_cast<fabric::Priority>(
        keys.get(key, std::uint32_t{fallback}, {0, fabric::data_priorities - 1}));
}

/// Throws InputError if any of the keys is given. `why` follows "has no effect, since".
void refuse_keys(const Section& keys, std::initializer_list<const char*> names, std::string_view why);

/// Throws InputError if a job would take longer than any time may be.
void check_time(const Section& keys, double seconds);

}  // namespace pcclab
