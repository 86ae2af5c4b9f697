// Reads the names of operations and data types, and the lists of numbers, that NCCL, PyTorch and AICB write.
#pragma once

#include <optional>
#include <vector>

#include "support/error.hpp"
#include "units/units.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

/// Recognises names such as "AllReduce", "nccl:_all_gather_base" and "alltoall_perf". A barrier counts as an
/// AllReduce, and a receive as a `send`.
std::optional<Operation> operation_named(std::string_view name);
/// Whether the operation combines its ranks' elements, so that they must agree on the type.
constexpr bool is_reduction(Operation operation) {
    return operation == Operation::allreduce || operation == Operation::reducescatter ||
           operation == Operation::reduce;
}
/// Recognises types such as "Float", "c10::BFloat16", "half" and "f8e4m3".
std::optional<Bytes> element_size(std::string_view type);

/// Returns the size of `count` elements. Throws InputError if the type is unknown or the size is out of
/// range.
Bytes size_of(double count, std::string_view type, const Origin& origin);
/// Throws InputError if the size is negative, or larger than any transfer may be.
Bytes checked_size(double bytes, const Origin& origin);

/// Reads a list that is written as text, such as "[0, 1]". Returns nothing if it was cut short with "...".
std::optional<std::vector<double>> numbers_in(std::string_view text);
/// Reads such a list as ranks, or as none if it was cut short. Throws InputError for a rank out of range.
std::vector<std::uint32_t> ranks_in(std::string_view text, const Origin& origin);

}  // namespace pcclab
