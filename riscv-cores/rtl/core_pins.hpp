// The inputs of pcc_core.sv.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/engine.hpp"

namespace pcclab::cores {

/// What the memories and the host answer in one cycle.
struct CycleInputs {
    /// The value comes from data memory or from the host, which are never asked in the same cycle.
    std::uint64_t value = 0;
    std::uint32_t fetched = 0;
    /// This has a bit for each half of `fetched` that is not code.
    std::uint8_t missing = 0;
    bool error = false;
};

/// Records the inputs of chosen calls, from which another core can repeat them.
class PinLog {
public:
    /// Returns the list to which the call's cycles are to be added, or null to skip the call.
    virtual std::vector<CycleInputs>* begin(const Call& call) = 0;

protected:
    ~PinLog() = default;
};

template <class Model>
void drive(Model& model, const Call& call) {
    model.start_i = 1;
    model.entry_i = call.entry;
    model.budget_i = call.budget;
    for (std::size_t i = 0; i < call.arguments.size(); ++i) model.arguments_i[i] = call.arguments[i];
}

template <class Model>
void drive(Model& model, const CycleInputs& inputs) {
    model.start_i = 0;
    model.fetch_data_i = inputs.fetched;
    model.fetch_missing_i = inputs.missing;
    model.data_rdata_i = model.host_result_i = inputs.value;
    model.data_error_i = model.host_error_i = inputs.error;
}

}  // namespace pcclab::cores
