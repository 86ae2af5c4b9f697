// The call frame: how an event, a context and a result lie in RAM for a handler's arguments.
#pragma once

#include <pcclab_abi.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "runtime/event.hpp"

namespace pcclab::cores {

/// Writes an event in the layout of doca_pcc_dev_event_t, with every word big-endian.
inline void encode(const Event& event, std::span<std::uint32_t, 11> words) {
    const auto put = [&](std::size_t index, std::uint32_t value) { words[index] = __builtin_bswap32(value); };
    const auto clip_16 = [](std::uint32_t value) { return std::min<std::uint32_t>(value, UINT16_MAX); };
    words[0] = words[1] = words[2] = words[10] = 0;
    static_assert(offsetof(Event, flow_tag) == 4, "the type, subtype, port and flags make the first word");
    std::uint32_t first_word = 0;
    std::memcpy(&first_word, &event, sizeof first_word);
    put(3, first_word);
    put(4, event.flow_tag);
    put(5, event.psn);
    put(6, event.timestamp);
    put(7, event.first_timestamp);
    if (event.type == EventType::tx) {
        put(8, clip_16((event.bytes + 16) / 32) | clip_16(event.count) << 16);
        put(9, event.qp_number);
    } else if (event.type == EventType::rtt) {
        put(8, event.responder_timestamp);
        put(9, event.reply_timestamp);
        put(10, event.bytes);
    } else {
        put(8, event.first_psn);
        put(9, clip_16(event.count));
    }
}

[[gnu::always_inline]] inline void fill(pcclab_frame& frame, const Event& event, const Context& context,
                                        std::uint32_t slot) {
    constexpr RateUnits default_rate = 4096;
    constexpr std::uint32_t overload_bit = 1U << 4;
    encode(event, frame.event);
    frame.attr = slot | ((event.flags & tx_flag::overloaded) != 0 ? overload_bit : 0);
    std::ranges::fill(frame.results, 0);
    frame.results[0] = default_rate;
    std::memcpy(frame.context, context.data(), sizeof context);
}

inline CcResult result_in(const pcclab_frame& frame) {
    return {frame.results[0], frame.results[1] != 0};
}

/// `address` is the image's frame().
inline pcclab_frame& frame_in(std::span<std::uint8_t> ram, std::uint64_t address) {
    return *reinterpret_cast<pcclab_frame*>(ram.data() + (address - PCCLAB_RAM_BASE));
}

}  // namespace pcclab::cores
