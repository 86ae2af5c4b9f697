// The inputs of pcc_core.sv.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/engine.hpp"

namespace pcclab::cores {

/// What the memories and the host answer in one cycle.
struct Answers {
    /// From data memory or the host, which are never asked together.
    std::uint64_t value = 0;
    std::uint32_t fetched = 0;
    /// A bit for each half of `fetched`.
    std::uint8_t missing = 0;
    bool error = false;
};

/// Keeps the inputs of the calls that it wants, from which another core can repeat them.
class PinLog {
public:
    /// Where to add the call's cycles, or null.
    virtual std::vector<Answers>* begin(const Call& call) = 0;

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
void drive(Model& model, const Answers& answers) {
    model.start_i = 0;
    model.fetch_data_i = answers.fetched;
    model.fetch_missing_i = answers.missing;
    model.data_rdata_i = model.host_result_i = answers.value;
    model.data_error_i = model.host_error_i = answers.error;
}

}  // namespace pcclab::cores
