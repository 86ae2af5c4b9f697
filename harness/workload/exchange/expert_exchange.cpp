#include "workload/exchange/expert_exchange.hpp"

namespace pcclab {
namespace {

Bytes values_size(const ExpertExchange& exchange, Operation operation) {
    return exchange.fp8 && operation == Operation::dispatch ? fp8_size(exchange.hidden)
                                                            : Bytes{2 * exchange.hidden};
}

}  // namespace

Bytes ExpertExchange::token_size(Operation operation) const {
    const bool is_dispatch = operation == Operation::dispatch;
    const Bytes values = values_size(*this, operation);
    if (mode == ExchangeMode::low_latency) return values + (is_dispatch ? 16_B : 0_B);
    // A token has eight bytes of origin, and its experts' weights. A dispatch also has their numbers.
    constexpr Bytes alignment = 16_B;
    const Bytes routing = 8_B + (is_dispatch ? 8_B : 4_B) * top_k;
    return alignment * divide_up((values + routing).count(), alignment.count());
}

Bytes ExpertExchange::size(Operation operation) const {
    return values_size(*this, operation) * tokens * top_k;
}

std::uint32_t ExpertExchange::chunk_tokens(Operation operation, std::uint32_t ranks) {
    const bool is_dispatch = operation == Operation::dispatch;
    if (ranks <= 16) return is_dispatch ? 20 : 12;
    return is_dispatch && ranks > 64 ? 12 : 8;
}

}  // namespace pcclab
