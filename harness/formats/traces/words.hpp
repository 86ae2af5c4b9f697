// The names that NCCL, PyTorch and AICB give to the same things.
#pragma once

#include <optional>
#include <vector>

#include "support/error.hpp"
#include "units/units.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

/// "AllReduce", "nccl:_all_gather_base", "reduce_scatter_tensor_coalesced", "alltoall_perf". A barrier is an
/// AllReduce, and a receive a `send`.
std::optional<Operation> operation_named(std::string_view name);
/// "Float", "c10::BFloat16", "half", "f8e4m3".
std::optional<Bytes> element_size(std::string_view type);

/// `count` elements of a type. Throws InputError if the type is unknown, or the size is absurd.
Bytes size_of(double count, std::string_view type, const Origin& origin);
Bytes checked_size(double bytes, const Origin& origin);

/// The numbers of a list that is written as text: "[0, 1]". Nothing if it was cut short with "...".
std::optional<std::vector<double>> numbers_in(std::string_view text);
/// The same as ranks. Throws InputError.
std::vector<std::uint32_t> ranks_in(std::string_view text, const Origin& origin);

}  // namespace pcclab
