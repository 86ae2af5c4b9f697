// The state of a hardware thread (a hart, in RISC-V's words) during one call.
#pragma once

#include <array>
#include <cstring>

#include "engine/program.hpp"
#include "isa/timing.hpp"

namespace pcclab::cores {

/// A call that is under way, as the interpreter and translated code hand it to each other.
struct Hart {
    static constexpr Address no_reservation = 1;

    Hart(const Call& call, const Op* entry)
        : op(entry), bias(pack_work(0, timing::pipeline_fill) - entry->before) {
        // The loop is unrolled to plain stores, because `rep stos` and a call of memmove each cost as much as
        // a dozen guest instructions.
#pragma GCC unroll 33
        for (std::uint64_t& value : x) value = 0;
        std::memcpy(&x[reg::a0], call.arguments.data(), sizeof call.arguments);
        x[reg::ra] = PCCLAB_RETURN_ADDRESS;
        x[reg::sp] = PCCLAB_RAM_BASE + PCCLAB_STACK_BYTES;
    }

    std::array<std::uint64_t, discard_register + 1> x;
    /// The instruction that runs next.
    const Op* op;
    /// The work done before `op` is always `bias + op->before`.
    PackedWork bias;
    Address reserved = no_reservation;
};

}  // namespace pcclab::cores
