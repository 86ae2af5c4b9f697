// The links inside the servers of a SimAI topology. pcclab's NVLink has one rate and one delay, and joins
// all the GPUs of a server, so the file's links must come to that.
#pragma once

#include <span>

#include "formats/problem_list.hpp"
#include "topology/topology.hpp"

namespace pcclab {

/// A line of a topology file that links a GPU to an NVSwitch.
struct NvLinkRow {
    fabric::HostId gpu;
    /// This is the file's id.
    std::uint32_t nvswitch;
    Rate rate;
    Time delay;
    double loss;
    std::uint32_t line;
};

/// Returns the NVLink that the rows amount to, and adds to `problems` each row that departs from it. Only
/// the hosts, their ids and the size of a server are taken from `topology`. There is at least one row.
fabric::NvLink nvlink_of(std::span<const NvLinkRow> rows, const fabric::Topology& topology,
                         const Origin& header, ProblemList& problems);

/// Ends the cure for a link that NVLink cannot stand for.
inline constexpr std::string_view or_as_network_links =
    "or, to run every link as a network link, count the NVSwitches as switches in the header";

}  // namespace pcclab
