#include "nic/probe_answer.hpp"

#include <pcclab_abi.h>

namespace pcclab::fabric {

cores::ProbeAnswer deepest_hop(const ProbeBody& body) {
    if (body.hops.empty()) return {};
    std::size_t deepest = 0;
    for (std::size_t hop = 1; hop < body.hops.size(); ++hop) {
        if (body.hops[hop].telemetry.queue_cells >= body.hops[deepest].telemetry.queue_cells) deepest = hop;
    }
    return body.hops[deepest].telemetry.answer(static_cast<std::uint8_t>(deepest));
}

std::vector<std::uint8_t> probe_bytes(const Packet& probe, const ProbeBody& body) {
    constexpr std::size_t ip = PCCLAB_PROBE_L2_OFFSET + 14;
    constexpr std::size_t udp = PCCLAB_PROBE_L4_OFFSET;
    constexpr std::size_t payload = PCCLAB_PROBE_PAYLOAD_OFFSET;
    constexpr std::size_t hop_bytes = 32;
    constexpr std::uint32_t first_hop_limit = 255;
    const std::size_t hops = body.hops.size();
    std::vector<std::uint8_t> bytes(payload + (body.gathers_telemetry ? 4 + hops * hop_bytes : 16));
    const auto put = [&](std::size_t at, int size, std::uint64_t value) {
        while (size-- > 0) bytes[at++] = static_cast<std::uint8_t>(value >> 8 * size);
    };
    put(ip - 2, 2, 0x0800);
    put(ip, 1, 0x45);
    put(ip + 2, 2, bytes.size() - ip);
    put(PCCLAB_PROBE_TTL_OFFSET, 1, 64);
    put(ip + 9, 1, 17);
    put(ip + 12, 4, 10U << 24 | probe.ends().source);
    put(ip + 16, 4, 10U << 24 | probe.ends().destination);
    put(udp + 2, 2, 4791);
    put(udp + 4, 2, bytes.size() - udp);
    if (!body.gathers_telemetry) {
        put(payload, 4, body.sent);
        return bytes;
    }
    put(payload + 2, 1, first_hop_limit - hops);
    put(payload + 3, 1, hops * hop_bytes / 4);
    // Each switch pushes its metadata in front of the others'.
    std::size_t at = bytes.size();
    for (const ProbeBody::Hop& hop : body.hops) {
        at -= hop_bytes;
        put(at, 3, hop.switch_id >> 6);
        put(at + 3, 1, hop.switch_id << 2 | std::uint32_t{hop.telemetry.is_fast});
        put(at + 18, 4, hop.telemetry.time);
        put(at + 22, 2, hop.telemetry.queue_cells);
        put(at + 24, 2, hop.ingress);
        put(at + 26, 2, hop.egress);
        put(at + 28, 4, hop.telemetry.sent_bytes);
    }
    return bytes;
}

}  // namespace pcclab::fabric
