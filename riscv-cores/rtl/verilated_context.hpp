// What the wrappers of Verilated models share.
#pragma once

class VerilatedContext;

namespace pcclab::cores {

/// Returns the one context of all models. It starts no threads, so a process may fork.
VerilatedContext& verilated_context();

/// Throws std::logic_error if a model has broken one of its assertions since the last call.
void check_assertions();

/// Runs one period of a model's clock, which ends with the rising edge.
template <class Model>
void tick(Model& model) {
    model.clk_i = 0;
    model.eval();
    model.clk_i = 1;
    model.eval();
}

template <class Model>
void reset(Model& model) {
    model.rst_ni = 0;
    tick(model);
    model.rst_ni = 1;
}

}  // namespace pcclab::cores
