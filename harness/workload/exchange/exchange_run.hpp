// Runs a rank's part of an exchange as messages on a transport.
#pragma once

#include <string>

#include "workload/exchange/exchange_legs.hpp"

namespace pcclab {

class ExchangeRun final : Waiter {
public:
    ExchangeRun(Transport& transport, Callback done)
        : transport_(transport), id_(transport.add_waiter(*this)), done_(done) {}
    ExchangeRun(ExchangeRun&&) = delete;

    /// `done` is notified later, once the rank has unpacked all that it receives and its writes are
    /// acknowledged.
    void start(const Collective& exchange, HostId host);
    HostPair last_transfer() const { return last_; }
    /// Returns a leg that is not done, in words that follow "waits for".
    std::string waiting() const;

    void list_state(auto& state) {
        state(is_dispatch_, slots_, unpacking_, out_, in_, counts_awaited_, writes_to_relay_, writes_arrived_,
              messages_awaited_, unfinished_, last_);
    }

private:
    struct End {
        ExchangeLeg leg;
        Transport::Handle handle = 0;
        std::uint32_t posted = 0;
        std::uint32_t completed = 0;
        /// A ring and its credit name each other by their indices, one in `out_` and one in `in_`.
        std::uint32_t partner = 0;
    };

    /// A token holds one of these, and an end's index.
    enum Cause : std::uint8_t { sent, received, unpacked, causes };

    void resume(std::uint32_t token) override;
    void on_received(End& in);
    void pair_up(ExchangeLeg::Kind sending, ExchangeLeg::Kind receiving);
    /// Returns how many messages an end may have posted by now.
    std::uint32_t allowed(const End& out) const;
    /// Returns how many of an end's writes have their tokens in this GPU.
    std::uint32_t writes_ready(const ExchangeLeg& leg) const;
    void advance(End& out);
    void advance_all(ExchangeLeg::Kind kind);

    Transport& transport_;
    WaiterId id_;
    Callback done_;
    bool is_dispatch_ = true;
    std::uint32_t slots_ = 0;
    Time unpacking_{};
    std::vector<End> out_;
    std::vector<End> in_;
    /// The normal kernels send nothing until they have the counts of all their peers.
    std::uint32_t counts_awaited_ = 0;
    /// The rank passes on the tokens of this many writes: those on rings in a dispatch, and those on NVLink
    /// in a combine. So many have arrived.
    std::uint64_t writes_to_relay_ = 0;
    std::uint64_t writes_arrived_ = 0;
    std::uint64_t messages_awaited_ = 0;
    /// This counts the messages that are not acknowledged, and 1 until the rank has unpacked.
    std::uint64_t unfinished_ = 0;
    HostPair last_;
};

}  // namespace pcclab
