// DeepEP's exchanges between the ranks of an expert group.
//
// A dispatch takes each token to the GPUs of its experts, and a combine brings the results back. The GPUs
// write into buffers that were set aside beforehand, so there is no clear-to-send.
//
//   normal        For training and prefill. A token crosses the network once for each server, to the GPU that
//                 has the sender's place there, and NVLink takes it on. The tokens go in chunks through a
//                 ring for each channel, after an exchange of counts.
//   low-latency   For decoding. Each token is one write to each of its experts, on that expert's QP. A flag
//                 on every QP ends the phase, even on one that had no token.
#pragma once

#include <vector>

#include "units/units.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

enum class ExchangeMode : std::uint8_t { normal, low_latency };
inline constexpr auto exchange_mode_names = std::to_array<Named<ExchangeMode>>({
    {ExchangeMode::normal, "normal"},
    {ExchangeMode::low_latency, "low-latency"},
});

/// Returns the size of this many values in FP8, with a scale of four bytes for each 128.
constexpr Bytes fp8_size(std::int64_t values) {
    return Bytes{values + 4 * divide_up(values, 128)};
}

struct ExpertExchange {
    auto operator<=>(const ExpertExchange&) const = default;

    /// Returns what one token puts on the wire, with its scales and its routing.
    Bytes token_size(Operation operation) const;
    /// Returns the size by which the exchange is known: that of one rank's tokens for each of their experts.
    Bytes size(Operation operation) const;
    /// Returns the tokens in a write of the normal kernels, as DeepEP sets them for this many ranks.
    static std::uint32_t chunk_tokens(Operation operation, std::uint32_t ranks);
    /// A channel's ring holds this many tokens for each peer.
    static constexpr std::uint32_t ring_tokens = 128;

    ExchangeMode mode = ExchangeMode::normal;
    /// Each sender has this many tokens. The senders are evenly spaced among the ranks, and 0 stands for all.
    std::uint32_t tokens = 0;
    std::uint32_t senders = 0;
    std::int64_t hidden = 0;
    std::uint32_t experts = 0;
    std::uint32_t top_k = 0;
    /// The experts form this many groups, and a token keeps to the few that have its best experts.
    std::uint32_t groups = 1;
    std::uint32_t top_groups = 1;
    /// A combine has 16 bits whatever this says.
    bool fp8 = true;
    /// The normal kernels have a channel for each two of their 20 multiprocessors.
    std::uint32_t channels = 10;
    /// The gate favours equal runs of experts in these proportions. The list is empty if it favours none.
    std::vector<double> popularity;
    std::uint64_t seed = 1;
};

}  // namespace pcclab
