#pragma once

#include "engine/engine.hpp"
#include "engine/program.hpp"

namespace pcclab::cores {

/// Interprets decoded code, and counts cycles from the table in isa/timing.hpp.
class FastEngine final : public Engine {
public:
    FastEngine(std::span<const std::uint8_t> code, Address base, std::span<const GetterSite> getters = {})
        : program_(code, base, getters) {}

    Outcome run(const Call& call, Memory memory, Environment& environment) const override;

private:
    template <bool traced>
    Outcome execute(const Call& call, Memory memory, Environment& environment) const;

    Program program_;
};

}  // namespace pcclab::cores
