// The bytes that a simulated packet stands for: Ethernet frames without their FCS.
#pragma once

#include <cstdint>
#include <string>

#include "link/packet.hpp"

namespace pcclab {

/// Holds what a RoCEv2 frame says beyond what the simulator's packet does.
struct RoceDetails {
    std::uint32_t source_ip = 0;
    std::uint32_t destination_ip = 0;
    /// These two apply to data.
    Bytes payload;
    bool starts_message = false;
    /// Data that starts a message gives the size of that message.
    Bytes message;
    /// An ACK or a NAK says how many of the QP's messages have ended.
    std::uint32_t messages_ended = 0;
};

/// Names a link's two ends by their ports' numbers in the fabric.
struct FrameHop {
    fabric::PortId from;
    fabric::PortId to;
};

/// A QP's number is the same at both of its ends, and in every capture.
std::uint32_t qp_number(const fabric::Packet& packet);

/// Builds a RoCEv2 frame over IPv4, with a payload of zeros and its ICRC.
std::string roce_frame(FrameHop hop, const fabric::Packet& packet, const RoceDetails& details);

/// Builds a PFC frame that pauses the priorities of `paused` for as long as it can, and resumes the others of
/// `before`.
std::string pfc_frame(FrameHop hop, fabric::PriorityMask before, fabric::PriorityMask paused);

}  // namespace pcclab
