#include "observe/capture/frames.hpp"

#include <zlib.h>

#include <algorithm>
#include <cassert>

#include "support/random.hpp"

namespace pcclab {
namespace {

using namespace fabric;

enum Opcode : std::uint8_t {
    write_first = 6,
    write_middle = 7,
    write_last = 8,
    write_only = 10,
    acknowledge = 17,
    ud_send_only = 0x64,
    congestion_notification = 0x81,
};

constexpr std::size_t ip_size = 20, udp_size = 8, icrc_size = 4, shortest_frame = 60;
constexpr std::uint32_t roce_udp_port = 4791, psn_mask = 0xff'ffff;

/// Appends a value in network byte order.
void put(std::string& bytes, std::uint64_t value, int size) {
    for (int byte = size - 1; byte >= 0; --byte) bytes += static_cast<char>(value >> 8 * byte);
}

/// Each port gets a locally administered address.
std::uint64_t mac_of(PortId port) {
    return 0x0200'0000'0000 | port;
}

std::string ethernet_header(std::uint64_t to, std::uint64_t from, std::uint32_t type) {
    std::string header;
    put(header, to, 6);
    put(header, from, 6);
    put(header, type, 2);
    return header;
}

/// Holds what follows the base transport header, and the fields of that header that depend on the kind.
struct TransportBody {
    Opcode opcode;
    std::uint32_t psn = 0;
    std::string bytes;
};

TransportBody body_of(const Packet& packet, const RoceDetails& details) {
    constexpr std::uint32_t ack_syndrome = 0x1f, sequence_error = 0x60, rkey = 0x1000, qkey = 0x1111'1111;
    TransportBody body{congestion_notification};
    if (packet.kind == PacketKind::data) {
        const bool ends = packet.has(packet_flag::ends_message);
        body = {
            details.starts_message ? (ends ? write_only : write_first) : (ends ? write_last : write_middle),
            packet.psn};
        if (details.starts_message) {
            put(body.bytes, 0, 8);
            put(body.bytes, rkey, 4);
            put(body.bytes,
                std::min<std::uint64_t>(static_cast<std::uint64_t>(details.message.count()), 1U << 31), 4);
        }
        body.bytes.append(static_cast<std::size_t>(details.payload.count()), '\0');
    } else if (packet.kind == PacketKind::ack || packet.kind == PacketKind::nak) {
        // An ACK names the last packet that arrived, and a NAK the first that did not.
        const bool is_ack = packet.kind == PacketKind::ack;
        body = {acknowledge, is_ack ? packet.psn - 1 : packet.psn};
        put(body.bytes, is_ack ? ack_syndrome : sequence_error, 1);
        put(body.bytes, details.messages_ended, 3);
    } else if (packet.kind == PacketKind::cnp) {
        body.bytes.assign(16, '\0');
    } else {
        // This layout is a guess, since the real format of a probe is not public.
        body = {ud_send_only};
        put(body.bytes, qkey, 4);
        put(body.bytes, qp_number(packet), 4);
        put(body.bytes, packet.psn, 4);
        put(body.bytes, packet.kind == PacketKind::probe_reply ? packet.extra : 0, 4);
    }
    return body;
}

/// Builds the frame from the base transport header through the padding.
std::string transport_part(const Packet& packet, const RoceDetails& details) {
    constexpr std::uint32_t default_pkey = 0xffff, becn = 0x40, ack_request = 0x80;
    const TransportBody body = body_of(packet, details);
    const std::size_t padding = (4 - body.bytes.size() % 4) % 4;
    const bool echoes_mark = body.opcode == acknowledge && packet.has(packet_flag::marked);
    std::string bytes;
    put(bytes, body.opcode, 1);
    put(bytes, padding << 4, 1);
    put(bytes, default_pkey, 2);
    put(bytes, packet.kind == PacketKind::cnp || echoes_mark ? becn : 0, 1);
    put(bytes, qp_number(packet), 3);
    put(bytes, packet.has(packet_flag::ack_request) ? ack_request : 0, 1);
    put(bytes, body.psn & psn_mask, 3);
    return (bytes + body.bytes).append(padding, '\0');
}

/// The field holds the usual DSCP, which is 26 for priority 3 and 48 for CNPs, and then the ECN bits.
std::uint32_t type_of_service(const Packet& packet) {
    constexpr std::uint32_t ect0 = 2, congestion_experienced = 3, control_dscp = 48;
    const std::uint32_t dscp = packet.priority == control_priority ? control_dscp : 8U * packet.priority + 2;
    return dscp << 2 |
           (is_ecn_capable(packet.kind) && packet.has(packet_flag::marked) ? congestion_experienced : ect0);
}

std::string ip_header(const Packet& packet, const RoceDetails& details, std::size_t datagram) {
    constexpr std::uint32_t version_and_length = 0x45, dont_fragment = 0x4000, ttl = 64, udp = 17;
    std::string header;
    put(header, version_and_length, 1);
    put(header, type_of_service(packet), 1);
    put(header, ip_size + datagram, 2);
    put(header, dont_fragment, 4);
    put(header, ttl << 24 | udp << 16, 4);
    put(header, details.source_ip, 4);
    put(header, details.destination_ip, 4);
    std::uint32_t sum = 0;
    for (std::size_t i = 0; i < ip_size; ++i)
        sum += std::uint32_t{static_cast<std::uint8_t>(header[i])} << (i % 2 == 0 ? 8 : 0);
    while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
    header[10] = static_cast<char>(~sum >> 8);
    header[11] = static_cast<char>(~sum);
    return header;
}

/// The fields that a router may change count as ones: ToS, TTL, both checksums, and the BTH's FECN and BECN.
std::uint32_t icrc_of(const std::string& from_ip_header) {
    constexpr std::size_t prefix = 8;
    std::string masked = std::string(prefix, '\xff') + from_ip_header;
    for (const std::size_t offset :
         std::initializer_list<std::size_t>{1, 8, 10, 11, ip_size + 6, ip_size + 7, ip_size + udp_size + 4}) {
        masked[prefix + offset] = '\xff';
    }
    return static_cast<std::uint32_t>(
        crc32_z(0, reinterpret_cast<const Bytef*>(masked.data()), masked.size()));
}

}  // namespace

std::uint32_t qp_number(const Packet& packet) {
    // The lowest numbers are those of management QPs, and the highest is multicast's.
    constexpr std::uint32_t least = 0x100;
    const EndpointPair ends = packet.ends();
    const std::uint64_t pair =
        mix(std::min(ends.source, ends.destination), std::max(ends.source, ends.destination));
    return least + pick(mix(pair, packet.label().bits()), psn_mask - least);
}

std::string roce_frame(FrameHop hop, const Packet& packet, const RoceDetails& details) {
    assert(!packet.is_link_frame() && "pause and credit frames are not RoCE");
    constexpr std::uint32_t ipv4 = 0x0800, first_source_port = 0xc000;
    const std::string transport = transport_part(packet, details);
    const std::size_t datagram = udp_size + transport.size() + icrc_size;
    std::string bytes = ip_header(packet, details, datagram);
    put(bytes, first_source_port | (qp_number(packet) & 0x3fff), 2);
    put(bytes, roce_udp_port, 2);
    put(bytes, datagram, 2);
    put(bytes, 0, 2);
    bytes += transport;
    put(bytes, __builtin_bswap32(icrc_of(bytes)), icrc_size);
    return ethernet_header(mac_of(hop.to), mac_of(hop.from), ipv4) + bytes;
}

std::string pfc_frame(FrameHop hop, PriorityMask before, PriorityMask paused) {
    constexpr std::uint64_t mac_control_address = 0x0180'c200'0001;
    constexpr std::uint32_t mac_control = 0x8808, pfc_opcode = 0x0101, longest_pause = 0xffff;
    std::string frame = ethernet_header(mac_control_address, mac_of(hop.from), mac_control);
    put(frame, pfc_opcode, 2);
    put(frame, before | paused, 2);
    for (Priority priority = 0; priority < data_priorities; ++priority) {
        put(frame, (paused & bit_of(priority)) != 0 ? longest_pause : 0, 2);
    }
    frame.resize(shortest_frame);
    return frame;
}

}  // namespace pcclab
