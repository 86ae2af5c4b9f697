// One algorithm slot of a card's PCC, through the PPCC register and mlxreg. It has not been tried on a card.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/testbed/card/rdma_port.hpp"

namespace pcclab {

struct PccParameter {
    std::string name;
    std::uint32_t min = 0;
    std::uint32_t max = 0;
    bool writable = false;
};

/// Each function throws InputError if mlxreg is missing or refuses.
struct PccSlot {
    static PccSlot of(const RdmaPort& port, std::uint32_t local_port, std::uint32_t slot);

    std::string name() const;
    /// Empty if the slot holds none.
    std::string algorithm() const;
    /// Throws InputError unless it holds an algorithm and is enabled.
    void check_running() const;

    /// By index.
    std::vector<PccParameter> parameters() const;
    std::uint32_t read(std::uint32_t index) const;
    /// The card ignores in silence a value that it does not like.
    void write(std::uint32_t index, std::uint32_t value) const;

    std::vector<std::string> counter_names() const;
    /// The first `count`.
    std::vector<std::uint32_t> counters(std::size_t count) const;

    /// As mlxreg's -d takes it.
    std::string device;
    std::uint32_t local_port = 1;
    std::uint32_t slot = 0;
};

}  // namespace pcclab
