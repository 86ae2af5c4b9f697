// A NIC's own counters. mlx5's names are from its documents, and have not been tried on a card.
#pragma once

#include <map>
#include <span>

#include "backend/testbed/card/rdma_port.hpp"
#include "system/descriptor.hpp"

namespace pcclab {

enum class CounterMeaning : std::uint8_t {
    other,
    mark,
    cnp_sent,
    cnp_received,
    /// A NAK for a gap in the sequence came back.
    nack,
    timeout,
    /// Pause frames, either way.
    pause,
    paused_microseconds,
};

CounterMeaning counter_meaning(std::string_view name);

/// What `ethtool -S` prints. Empty if the interface has no statistics.
std::map<std::string, std::uint64_t> interface_statistics(const std::string& interface);

/// A port's hw_counters, and its interface's counters of pauses and discards.
class PortCounters {
public:
    /// With `only`, just the hw_counters that mean one of those.
    explicit PortCounters(const RdmaPort& port, std::span<const CounterMeaning> only = {});

    const std::vector<std::string>& names() const { return names_; }
    /// For how long the kernel answers with the values that it has already.
    Time lifespan() const { return lifespan_; }
    /// In the order of the names. One that cannot be read keeps its last value.
    const std::vector<std::uint64_t>& read();

private:
    std::string interface_;
    Time lifespan_{};
    /// Those that have files come first.
    std::vector<std::string> names_;
    std::vector<Descriptor> files_;
    std::vector<std::uint64_t> values_;
};

}  // namespace pcclab
