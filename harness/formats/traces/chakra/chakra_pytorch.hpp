// What PyTorch records in the inputs of a node, and Chakra's converter copies there without using it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pcclab::chakra {

/// A call of a process group, as `record_param_comms` lists it.
struct RecordedCall {
    std::string name;
    /// It is empty in versions that do not record it.
    std::string group;
    /// The other end of a send or receive, or the root, as a rank of the group.
    std::optional<std::uint32_t> peer;
    /// An AlltoAll sends to each rank in these proportions. The list is empty if they are equal.
    std::vector<double> splits;
};

struct RecordedGroup {
    std::string name;
    /// A group of all of the job's ranks lists none.
    std::vector<std::uint32_t> ranks;
    std::uint32_t size = 0;
};

/// Returns nothing unless the inputs are those of a call that moves tensors.
std::optional<RecordedCall> recorded_call(std::string_view inputs);
/// Reads the inputs of `## process_group:init ##`. There are no groups if PyTorch cut its list short.
std::vector<RecordedGroup> recorded_groups(std::string_view inputs);
/// The operators of c10d take their outputs and then their inputs, and the converter adds up both. For such
/// an operator this returns the bytes of the inputs alone.
std::optional<double> bytes_without_outputs(std::string_view inputs);

}  // namespace pcclab::chakra
