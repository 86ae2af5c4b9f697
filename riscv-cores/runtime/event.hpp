// What the NIC tells firmware, and what firmware answers.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "support/named.hpp"
#include "units/units.hpp"

namespace pcclab::cores {

/// The enumerators have DOCA's numbers. The last three are those of UET, whose numbers are ours.
enum class EventType : std::uint8_t {
    cnp = 2,
    tx = 3,
    ack = 4,
    nack = 5,
    rtt = 6,
    sack = 7,
    trim = 8,
    pull = 9
};

constexpr bool is_of_uet(EventType type) {
    return type >= EventType::sack;
}

inline constexpr auto event_type_names = std::to_array<Named<EventType>>({{EventType::cnp, "CNP"},
                                                                          {EventType::tx, "TX"},
                                                                          {EventType::ack, "ACK"},
                                                                          {EventType::nack, "NACK"},
                                                                          {EventType::rtt, "RTT"},
                                                                          {EventType::sack, "SACK"},
                                                                          {EventType::trim, "TRIM"},
                                                                          {EventType::pull, "PULL"}});

constexpr std::string_view name_of(EventType type) {
    return name_in(event_type_names, type);
}

/// Numbers the types from 0, for arrays that have an entry for each.
constexpr std::size_t index_of(EventType type) {
    return static_cast<std::size_t>(type) - static_cast<std::size_t>(EventType::cnp);
}

/// Every type, each at its index_of.
inline constexpr auto event_types = [] {
    std::array<EventType, event_type_names.size()> types{};
    for (const auto& row : event_type_names) types.at(index_of(row.value)) = row.value;
    return types;
}();

namespace tx_flag {
inline constexpr std::uint8_t ack_expected = 1, overloaded = 2, probe_sent = 4, requestor = 32;
}  // namespace tx_flag

inline constexpr std::uint8_t nack_out_of_sequence = 2;

/// A SACK or TRIM event is `timed` if it tells when its packet left.
namespace feedback_flag {
inline constexpr std::uint8_t marked = 1, timed = 4;
}  // namespace feedback_flag

/// These are the subtypes of a TRIM event, with a ConnectX-9's numbers.
namespace trim_reason {
inline constexpr std::uint8_t trimmed = 1, last_hop = 5, timeout = 255;
}  // namespace trim_reason

/// An event has 16 bits for that time, in steps of 128 ns.
inline constexpr Time longest_timed_trip = 128ns * UINT16_MAX;

/// What only the events of UET have. pcclab_transport.h says what each means.
struct UetDetails {
    /// For PULL, this is the credit that was granted unasked.
    std::uint32_t in_flight = 0;
    std::uint16_t packet_bytes = 0;
    std::uint16_t out_of_order = 0;
    std::uint16_t arrived = 0;
    std::uint16_t marked = 0;
    std::uint16_t trimmed = 0;
    std::uint8_t entropy = 0;
    std::uint8_t entropy_bits : 4 = 0;
    std::uint8_t paths_wanted : 4 = 0;

    void list_state(auto& state) { state.bytes(this, sizeof *this); }
};

/// Nanoseconds on a NIC's own clock, modulo 2^32.
using Timestamp = std::uint32_t;

/// One occurrence, or several of one type and flow that merged while they waited.
struct Event {
    EventType type = EventType::tx;
    std::uint8_t subtype = 0;
    std::uint8_t port = 0;
    std::uint8_t flags = 0;
    std::uint32_t flow_tag = 0;
    std::uint32_t qp_number = 0;
    /// These are the times of the last occurrence and of the first. For RTT, `first_timestamp` is when the
    /// probe left, and for SACK and TRIM when the packet did.
    Timestamp timestamp = 0;
    Timestamp first_timestamp = 0;
    std::uint32_t psn = 0;
    std::uint32_t first_psn = 0;
    /// This counts packets for TX, and occurrences for the other types.
    std::uint32_t count = 1;
    /// For TX, this counts bytes on the wire. For RTT, it is what the responder's port had received, modulo
    /// 2^32, and for SACK what has arrived of the flow. For TRIM it is what was lost, and for PULL the
    /// demand.
    std::uint32_t bytes = 0;
    /// For RTT, these are when the probe arrived and when its reply left, on the responder's clock.
    Timestamp responder_timestamp = 0;
    Timestamp reply_timestamp = 0;
    UetDetails uet;
};

/// The 12 bytes that a reply to a probe brings, as little-endian words.
using ProbeAnswer = std::array<std::uint32_t, 3>;

/// Makes the RTT event of a reply. Its 12 bytes lie where the event otherwise has its three big-endian
/// timestamps.
constexpr Event event_of(const ProbeAnswer& answer) {
    return {.type = EventType::rtt,
            .first_timestamp = __builtin_bswap32(answer[0]),
            .responder_timestamp = __builtin_bswap32(answer[1]),
            .reply_timestamp = __builtin_bswap32(answer[2])};
}
constexpr ProbeAnswer answer_in(const Event& event) {
    return {__builtin_bswap32(event.first_timestamp), __builtin_bswap32(event.responder_timestamp),
            __builtin_bswap32(event.reply_timestamp)};
}

/// What one switch reports of the port by which a probe leaves it.
struct Telemetry {
    static constexpr std::uint32_t cell_bytes = 256;

    /// Packs the report as NVIDIA's switch_telemetry sample reads it.
    constexpr ProbeAnswer answer(std::uint8_t hop) const {
        constexpr std::uint32_t valid = 1U << 29;
        constexpr std::uint32_t fast_port = 1U << 30;
        return {queue_cells | std::uint32_t{hop} << 16 | valid | (is_fast ? fast_port : 0), sent_bytes, time};
    }

    std::uint16_t queue_cells = 0;
    /// Whether the port runs at 100 Gb/s or more.
    bool is_fast = true;
    std::uint32_t sent_bytes = 0;
    Timestamp time = 0;
};

/// A fraction of the port's rate, with 20 fraction bits.
using RateUnits = std::uint32_t;
inline constexpr RateUnits line_rate_units = 1U << 20;

inline constexpr std::size_t most_paths = 8;

/// What a handler answers: the flow's new rate, and whether the NIC is to send an RTT probe. Firmware that
/// uses pcclab_transport.h may add a window, or for a PULL event a grant, and the entropy values of some
/// packets.
struct CcResult {
    bool operator==(const CcResult&) const = default;

    std::span<const std::uint8_t> chosen_paths() const { return std::span{paths}.first(path_count); }

    RateUnits rate = 0;
    bool wants_probe = false;
    bool has_window = false;
    std::uint8_t path_count = 0;
    std::uint32_t window = 0;
    std::array<std::uint8_t, most_paths> paths{};
};

/// The 48 bytes that firmware keeps for a flow.
using Context = std::array<std::uint32_t, 12>;

}  // namespace pcclab::cores
