// The call frame: how an event, a context and a result lie in RAM for a handler's arguments.
#pragma once

#include <pcclab_abi.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "runtime/event.hpp"

namespace pcclab::cores {

/// Adds what pcclab_transport.h reads. A SACK's and a TRIM's own four words are those of a ConnectX-9.
[[gnu::noinline]] inline void encode_uet(const Event& event, std::span<std::uint32_t, 11> words) {
    const auto put = [&](std::size_t index, std::uint32_t value) { words[index] = __builtin_bswap32(value); };
    const UetDetails& uet = event.uet;
    put(0, uet.in_flight);
    put(1, uet.packet_bytes);
    if (event.type == EventType::pull) {
        put(7, event.bytes);
        put(8, uet.arrived);
        put(9, uet.marked);
        put(10, uet.trimmed);
        return;
    }
    const std::uint32_t timed = (event.flags & feedback_flag::timed) != 0 ? 1 : 0;
    const std::uint32_t verdict = event.flags & feedback_flag::marked;
    const std::uint32_t sent_at = event.first_timestamp / 128 << 16;
    put(2, uet.paths_wanted | uet.entropy_bits << 8 | std::min<std::uint32_t>(event.count, UINT16_MAX) << 16);
    put(7, uet.entropy);
    if (event.type == EventType::sack) {
        put(8, timed | verdict << 14);
        put(9, (uet.out_of_order & 0x7fffU) | sent_at);
        put(10, event.bytes / 128 & 0xffffff);
    } else {
        put(5, event.bytes);
        put(8, timed | verdict << 8);
        put(9, (event.psn & 0xffffff) | std::uint32_t{event.subtype} << 24);
        put(10, sent_at);
    }
}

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
    } else if (is_of_uet(event.type)) {
        encode_uet(event, words);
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

[[gnu::noinline]] inline void add_own_results(const pcclab_frame& frame, CcResult& result) {
    static_assert(most_paths == PCCLAB_MAX_PATHS &&
                  offsetof(pcclab_frame, results) + sizeof(pcclab_results) ==
                      offsetof(pcclab_frame, context));
    pcclab_results own;
    std::memcpy(&own, reinterpret_cast<const std::uint8_t*>(&frame) + offsetof(pcclab_frame, results),
                sizeof own);
    result.has_window = own.has_window != 0;
    result.window = result.has_window ? own.window : 0;
    result.path_count = static_cast<std::uint8_t>(std::min<std::size_t>(own.path_count, most_paths));
    std::copy_n(own.paths, result.path_count, result.paths.begin());
}

/// Only firmware that has declared its needs answers with a pcclab_results. Other firmware may have put what
/// it likes in those words.
inline CcResult result_in(const pcclab_frame& frame, bool has_needs) {
    CcResult result{frame.results[0], frame.results[1] != 0};
    if (has_needs) [[unlikely]] {
        add_own_results(frame, result);
    }
    return result;
}

/// `address` is the image's frame().
inline pcclab_frame& frame_in(std::span<std::uint8_t> ram, std::uint64_t address) {
    return *reinterpret_cast<pcclab_frame*>(ram.data() + (address - PCCLAB_RAM_BASE));
}

}  // namespace pcclab::cores
