// The Chakra traces of one job, between the reading of each rank's file and the making of one trace.
#pragma once

#include <map>
#include <set>

#include "formats/traces/trace_input.hpp"

namespace pcclab::chakra {

struct Node {
    enum class Peer : std::uint8_t { unknown, in_job, in_group };

    std::uint64_t id = 0;
    /// Its size is Chakra's, which is that of the rank's own input, and its slot is not set.
    TraceEvent event;
    /// An index into the capture's `group_names`.
    std::uint32_t group = 0;
    /// What kind of rank the event's `peer` is.
    Peer peer = Peer::unknown;
};

struct RankGraph {
    /// Puts each node at its place, and changes the dependencies to match.
    void reorder(const std::vector<std::uint32_t>& places);

    fs::path file;
    std::uint32_t rank = 0;
    /// Each node comes after those that it depends on.
    std::vector<Node> nodes;
};

/// Counts the nodes on which the replay differs from the trace, or must guess.
struct Doubts {
    std::size_t untimed_memory_nodes = 0;
    std::size_t timed_invalid_nodes = 0;
    std::size_t kernels_without_sizes = 0;
    std::size_t calls_without_kernels = 0;
    std::size_t missing_dependencies = 0;
    std::size_t priorities = 0;
    std::set<std::string> unknown_attributes;
};

struct Capture {
    /// Returns the name's index, and adds the name if it is new.
    std::uint32_t group_named(const std::string& name);

    TraceInput input;
    std::vector<RankGraph> ranks;
    /// Nodes that name no group have the first name, which is empty.
    std::vector<std::string> group_names{""};
    std::map<std::string, std::uint32_t> group_indexes{{"", 0}};
    /// The lists of ranks that PyTorch or a file of groups gives for each name. An empty list is the whole
    /// job.
    std::map<std::string, std::set<std::vector<std::uint32_t>>> listed_groups;
    Doubts doubts;
    bool is_from_stg = false;
    std::size_t nodes = 0;
    std::size_t dependencies = 0;
};

/// A node, as an index into a capture's ranks and one into that rank's nodes.
struct NodePlace {
    std::uint32_t rank;
    std::uint32_t node;
};

/// Adds one rank to the capture. Throws InputError.
void read_rank(Capture& capture, const fs::path& file, bool one_of_many);
/// Throws an InputError that names the nodes of a cycle, each of which waits for the next.
[[noreturn]] void refuse_cycle(const std::vector<RankGraph>& ranks, const std::vector<NodePlace>& cycle);
/// Finds the JSON file beside a trace in which STG and ASTRA-sim list the ranks of each group, and reads it
/// into the capture. Throws InputError.
void read_group_file(Capture& capture, const fs::path& trace);

}  // namespace pcclab::chakra
