// Where the gate sends the tokens of an exchange. It is drawn once, and holds for each run of the exchange.
#pragma once

#include <mutex>

#include "workload/collective/communicator.hpp"
#include "workload/exchange/expert_exchange.hpp"

namespace pcclab {

/// The experts are dealt to the group's ranks in equal runs.
class TokenRouting {
public:
    /// These count one sender's tokens.
    struct Counts {
        std::vector<std::uint32_t> to_expert;
        /// In these two a token counts once for a rank or a server, however many of its experts are there.
        std::vector<std::uint32_t> to_rank;
        std::vector<std::uint32_t> to_server;
    };

    /// The number of ranks divides that of the experts.
    TokenRouting(ExpertExchange exchange, const Communicator& group)
        : exchange_(std::move(exchange)), group_(group) {}

    const ExpertExchange& exchange() const { return exchange_; }
    std::uint32_t experts_on_rank() const { return exchange_.experts / group_.size(); }
    /// Any thread may call this. The tokens are drawn at the first call, since a job may have thousands of
    /// exchanges that never run.
    const Counts& of_sender(std::uint32_t rank) const;

private:
    void draw() const;

    ExpertExchange exchange_;
    const Communicator& group_;
    mutable std::once_flag is_drawn_;
    mutable std::vector<Counts> counts_;
};

}  // namespace pcclab
