// Waveforms of the RTL cores, for GTKWave.
#pragma once

#include <memory>
#include <string>

#include "rtl/core_pins.hpp"
#include "units/units.hpp"

namespace pcclab::cores {

/// An FST file of every signal in a NIC's cores, each core under a scope of its own, on the run's clock.
///
/// A handler runs whole when it is dispatched, but the file's time only goes forward. So each handler's
/// inputs are recorded, and a second set of cores repeats the handlers side by side.
class Waves {
public:
    /// Throws InputError if the file cannot be written.
    Waves(const std::string& path, std::uint32_t cores, Frequency clock);
    Waves(Waves&&) = delete;
    /// Writes the calls that are left, and closes the file.
    ~Waves();

    /// Adds a call that starts at `now`, or as soon after as its core is free. Returns the list that takes
    /// the call's inputs, cycle by cycle. `now` must not fall from one call to the next.
    std::vector<CycleInputs>& add(Time now, std::uint32_t core, const Call& call);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace pcclab::cores
