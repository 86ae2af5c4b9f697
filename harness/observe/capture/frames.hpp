// The bytes that a simulated packet stands for: Ethernet frames without their FCS.
#pragma once

#include <cstdint>
#include <string>

#include "link/packet.hpp"

namespace pcclab {

/// What a RoCEv2 frame says beyond what the simulator's packet does.
struct RoceDetails {
    std::uint32_t source_ip = 0;
    std::uint32_t destination_ip = 0;
    /// For data.
    Bytes payload;
    bool starts_message = false;
    /// For data that starts a message.
    Bytes message;
    /// For ACKs and NAKs: how many of the QP's messages have ended.
    std::uint32_t messages_ended = 0;
};

/// A link's ends, by their ports' numbers in the fabric.
struct FrameHop {
    fabric::PortId from;
    fabric::PortId to;
};

/// The same at both ends of a QP, and in every capture.
std::uint32_t qp_number(const fabric::Packet& packet);

/// RoCEv2 over IPv4, with a payload of zeros and its ICRC. `packet` is no link frame.
std::string roce_frame(FrameHop hop, const fabric::Packet& packet, const RoceDetails& details);

/// Pauses the priorities of `paused` for as long as a frame can, and resumes the others of `before`.
std::string pfc_frame(FrameHop hop, fabric::PriorityMask before, fabric::PriorityMask paused);

}  // namespace pcclab
