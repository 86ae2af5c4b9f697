// What a NIC's host asks of its firmware, outside any event.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "runtime/services.hpp"

namespace pcclab::cores {

using ByteString = std::vector<std::uint8_t>;

/// For a request, and for its response.
inline constexpr std::uint32_t largest_mailbox_message = 4096;

/// On every port, as PPCC does it for one.
struct ParameterWrite {
    std::uint32_t slot;
    std::uint32_t id;
    std::uint32_t value;
};

struct MailboxCall {
    ByteString request;
};

using HostCall = std::variant<ParameterWrite, MailboxCall>;

/// Enters one copy of a firmware. Each function throws FirmwareFault.
struct Caller {
    /// `occasion` completes "while ...".
    std::uint64_t call(Address entry, const std::array<std::uint64_t, 6>& arguments,
                       std::string_view occasion) const;

    /// Nothing if the firmware refuses; otherwise a mailbox's response, which is also logged.
    std::optional<ByteString> make(const HostCall& host_call) const;

    const Image& image;
    const Engine& engine;
    std::uint32_t ports;
    ByteString& ram;
    Services& services;
    Tracer* tracer = nullptr;
};

/// Two digits a byte.
std::string to_hex(std::span<const std::uint8_t> bytes);
/// Spaces may stand between bytes.
std::optional<ByteString> from_hex(std::string_view text);

}  // namespace pcclab::cores
