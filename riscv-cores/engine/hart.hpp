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
        : op(entry), bias(tally_of(0, timing::pipeline_fill) - entry->before) {
        // Plain stores: `rep stos` and a call of memmove each cost as much as a dozen guest instructions.
#pragma GCC unroll 33
        for (std::uint64_t& value : x) value = 0;
        std::memcpy(&x[reg::a0], call.arguments.data(), sizeof call.arguments);
        x[reg::ra] = PCCLAB_RETURN_ADDRESS;
        x[reg::sp] = PCCLAB_RAM_BASE + PCCLAB_STACK_BYTES;
    }

    std::array<std::uint64_t, discard_register + 1> x;
    /// The next to run.
    const Op* op;
    /// The work done before `op` is always `bias + op->before`.
    Tally bias;
    Address reserved = no_reservation;
};

}  // namespace pcclab::cores
