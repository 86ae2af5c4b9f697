// Models of GPUs: how fast they compute, and what NCCL can count on in their servers.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "support/named.hpp"
#include "units/units.hpp"

namespace pcclab {

/// NCCL's tuner has constants for each of these. It counts Ada as Ampere.
enum class GpuGeneration : std::uint8_t { volta, ampere, hopper, blackwell };
inline constexpr auto gpu_generation_names = std::to_array<Named<GpuGeneration>>({
    {GpuGeneration::volta, "volta"},
    {GpuGeneration::ampere, "ampere"},
    {GpuGeneration::hopper, "hopper"},
    {GpuGeneration::blackwell, "blackwell"},
});

/// Says what joins the GPUs of a server. Only an NVSwitch can reduce and multicast.
enum class GpuLink : std::uint8_t { pcie, nvlink, nvswitch };
inline constexpr auto gpu_link_names = std::to_array<Named<GpuLink>>({
    {GpuLink::pcie, "pcie"},
    {GpuLink::nvlink, "nvlink"},
    {GpuLink::nvswitch, "nvswitch"},
});

struct Gpu {
    /// Where a GPU has FP8, its peak there is twice that for 16 bits.
    bool has_fp8() const { return generation >= GpuGeneration::hopper; }

    std::string name;
    /// The names that the driver gives this model.
    std::vector<std::string> products;
    GpuGeneration generation = GpuGeneration::hopper;
    GpuLink link = GpuLink::nvswitch;
    /// The payload rate to the server's other GPUs, in each direction, that NCCL plans its rings with.
    Rate nvlink;
    /// The data sheet's peak for dense 16-bit matrices, and its memory's bandwidth and size.
    double flops = 0;
    Rate memory;
    Bytes capacity;
    /// The rate of each GPU's NIC in the maker's own server.
    Rate nic = 400_Gbps;
    /// NVLink joins this many GPUs across hosts. It is 0 where NVLink ends at the host.
    std::uint32_t nvlink_domain = 0;
    /// One channel's threads copy at this rate under the Simple protocol. It was measured on H100s, from
    /// sends over NVLink.
    Rate channel_rate = 192_Gbps;
    /// A channel's signal to the proxy waits this long on a host bus that the NIC keeps full. It was measured
    /// on H100s, from sends on one channel.
    Time bus_wait = 7us;
};

std::span<const Gpu> known_gpus();
/// Returns the last GPU of the table that has this whole name or product, or null. Letter case, punctuation
/// and the maker's name make no difference.
const Gpu* find_gpu(std::string_view name, std::span<const Gpu> table = known_gpus());

}  // namespace pcclab
