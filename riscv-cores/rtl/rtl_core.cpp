#include "rtl/rtl_core.hpp"

#include <core/Vpcc_core.h>

#include <algorithm>
#include <cassert>

#include "isa/instruction.hpp"
#include "rtl/verilated_context.hpp"
#include "support/named.hpp"

namespace pcclab::cores {
namespace {

struct ExitCode {
    /// The value of exit_e in pcc_core_pkg.sv.
    std::uint8_t value;
    Trap trap;
};

constexpr auto exit_codes = std::to_array<ExitCode>({{0, Trap::none},
                                                     {1, Trap::illegal_instruction},
                                                     {2, Trap::breakpoint},
                                                     {3, Trap::bad_load},
                                                     {4, Trap::bad_store},
                                                     {5, Trap::bad_jump},
                                                     {6, Trap::misaligned_atomic},
                                                     {7, Trap::bad_host_call},
                                                     {8, Trap::budget_spent}});

/// No instruction takes this long, so a core that does has hung.
constexpr int most_cycles_an_instruction = 200;

template <class T>
bool access(const Vpcc_core& model, Memory memory, std::uint64_t& read) {
    if (model.data_write_o != 0)
        return memory.store(model.data_address_o, static_cast<T>(model.data_wdata_o));
    T value = 0;
    const bool found = memory.load(model.data_address_o, value);
    read = value;
    return found;
}

}  // namespace

std::pair<std::uint32_t, std::uint8_t> CodeView::fetch(Address pc) const {
    const Address offset = pc - base;
    std::uint32_t word = 0;
    if (offset % 2 != 0 || offset / 2 >= bytes.size() / 2) return {word, 0b11};
    if (offset + 4 > bytes.size()) {
        std::memcpy(&word, &bytes[offset], 2);
        return {word, 0b10};
    }
    std::memcpy(&word, &bytes[offset], 4);
    return {word, 0b00};
}

RtlCore::RtlCore(CodeView code, PinLog* log) : code_(code), log_(log) {}
RtlCore::~RtlCore() = default;

void RtlCore::start(const Call& call) {
    if (!model_) model_ = std::make_unique<Vpcc_core>(&verilated_context());
    if (model_->done_o == 0) reset(*model_);
    drive(*model_, call);
    tick(*model_);
    logged_ = log_ == nullptr ? nullptr : log_->begin(call);

    registers_.fill(0);
    std::ranges::copy(call.arguments, &registers_[reg::a0]);
    registers_[reg::ra] = PCCLAB_RETURN_ADDRESS;
    registers_[reg::sp] = PCCLAB_RAM_BASE + PCCLAB_STACK_BYTES;
}

bool RtlCore::advance(Memory memory, Environment& environment) {
    Vpcc_core& model = *model_;
    store_.reset();
    if (model.commit_load_o != 0)
        environment.report_watch_hit(WatchKind::load, pc(), model.data_address_o, memory);
    if (model.commit_store_o != 0)
        environment.report_watch_hit(WatchKind::store, pc(), model.data_address_o, memory);
    if (model.commit_zero_divisor_o != 0)
        environment.report_watch_hit(WatchKind::zero_divisor, pc(), 0, memory);

    for (int cycle = 0; cycle < most_cycles_an_instruction; ++cycle) {
        CycleInputs inputs;
        std::tie(inputs.fetched, inputs.missing) = code_.fetch(model.fetch_address_o);
        if (model.data_request_o != 0) serve_data(memory, inputs);
        if (model.host_request_o != 0) serve_host(memory, environment, inputs);
        if (logged_ != nullptr) logged_->push_back(inputs);
        drive(model, inputs);
        tick(model);

        if (model.retire_rd_o != reg::zero) registers_[model.retire_rd_o] = model.retire_value_o;
        if (model.commit_o != 0) return true;
        if (model.done_o != 0) {
            check_assertions();
            return false;
        }
    }
    throw std::logic_error("the RTL core has stopped retiring instructions");
}

void RtlCore::serve_data(Memory memory, CycleInputs& inputs) {
    static constexpr std::array by_size{access<std::uint8_t>, access<std::uint16_t>, access<std::uint32_t>,
                                        access<std::uint64_t>};
    inputs.error = !by_size[model_->data_size_o](*model_, memory, inputs.value);
    if (model_->data_write_o != 0 && !inputs.error) store_ = model_->data_address_o;
}

void RtlCore::serve_host(Memory memory, Environment& environment, CycleInputs& inputs) {
    const std::size_t even = std::size_t{2} * model_->host_pair_o;
    host_arguments_[even] = model_->host_even_o;
    host_arguments_[even + 1] = model_->host_odd_o;
    if (even + 2 != host_arguments_.size()) return;
    const std::optional<std::uint64_t> result = environment.serve(host_arguments_, memory, work());
    inputs.value = result.value_or(0);
    inputs.error = !result;
}

Address RtlCore::pc() const {
    return model_->commit_pc_o;
}

CallCost RtlCore::work() const {
    return {model_->instructions_o, model_->cycles_o};
}

CallOutcome RtlCore::outcome() const {
    assert(model_->done_o != 0 && "the call has ended");
    const Trap trap = row_of(exit_codes, model_->exit_o).trap;
    return {trap, work(), model_->exit_value_o, trap == Trap::none ? 0 : model_->exit_pc_o};
}

}  // namespace pcclab::cores
