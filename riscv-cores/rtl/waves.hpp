#pragma once

#include <memory>
#include <string>

#include "rtl/core_pins.hpp"
#include "units/units.hpp"

namespace pcclab::cores {

/// An FST file of every signal in a NIC's cores, each under a scope of its own, on the run's clock.
///
/// A handler runs whole when it is dispatched, but the file's time only goes forward. So the handlers' inputs
/// are kept, and one more core for each of the NIC's repeats them, side by side.
class Waves {
public:
    /// Throws InputError if the file cannot be written.
    Waves(const std::string& path, std::uint32_t cores, Frequency clock);
    Waves(Waves&&) = delete;
    /// Draws what is left, and closes the file.
    ~Waves();

    /// Adds a call that starts at `now`, or as soon after as its core is free, and returns where its cycles
    /// go. `now` never falls from one call to the next.
    std::vector<Answers>& add(Time now, std::uint32_t core, const Call& call);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace pcclab::cores
