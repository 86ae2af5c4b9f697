// The receiver's half of a congestion-control algorithm, which DOCA calls the notification point.
#pragma once

#include "runtime/firmware.hpp"

namespace pcclab::cores {

/// One NIC's copy of a notification point's program. It takes no time, and no memory until its first probe.
class NotificationPoint {
public:
    NotificationPoint(std::shared_ptr<const Firmware> program, std::uint32_t budget)
        : program_(std::move(program)), budget_(budget), services_(program_->image()) {}

    /// Runs the program on a probe, whose `packet` is laid out as pcclab_probe says. Returns nothing if the
    /// program sends no answer. Throws FirmwareFault.
    std::optional<ProbeAnswer> answer(std::span<const std::uint8_t> packet, std::uint32_t port,
                                      Timestamp arrival, const NicState& nic_state);

    const Firmware& program() const { return *program_; }
    const Log& log() const { return services_.log; }

    void list_state(auto& state) { state(services_, ram_); }

private:
    std::shared_ptr<const Firmware> program_;
    std::uint32_t budget_;
    RuntimeServices services_;
    ByteString ram_;
};

}  // namespace pcclab::cores
