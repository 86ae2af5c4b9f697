// The GPUs whose speeds are known.
#pragma once

#include <span>
#include <string_view>

#include "units/units.hpp"

namespace pcclab {

struct Gpu {
    std::string_view name;
    /// NVLink's rate in each direction: the GPU's links times the payload rate that NCCL plans with for one.
    Rate nvlink;
    /// The data sheet's peak for dense 16-bit matrices.
    double flops;
    double memory_bytes_per_s;
};

std::span<const Gpu> known_gpus();
/// Returns the GPU whose name is part of the text, in any letter case, as in "NVIDIA A100-SXM4-40GB", or
/// null.
const Gpu* find_gpu(std::string_view text);

}  // namespace pcclab
