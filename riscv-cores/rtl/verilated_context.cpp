#include "rtl/verilated_context.hpp"

#include <verilated.h>

#include <stdexcept>

namespace pcclab::cores {

VerilatedContext& verilated_context() {
    static struct Prepared : VerilatedContext {
        Prepared() {
            threads(1);
            fatalOnError(false);
            traceEverOn(true);
        }
    } context;
    return context;
}

void check_assertions() {
    VerilatedContext& context = verilated_context();
    if (!context.gotError()) return;
    context.gotError(false);
    context.gotFinish(false);
    throw std::logic_error("the RTL broke the assertion that is named above");
}

}  // namespace pcclab::cores
