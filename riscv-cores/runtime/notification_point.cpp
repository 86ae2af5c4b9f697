#include "runtime/notification_point.hpp"

#include <algorithm>

#include "runtime/fault.hpp"

namespace pcclab::cores {

std::optional<ProbeAnswer> NotificationPoint::answer(std::span<const std::uint8_t> packet, std::uint32_t port,
                                                     Timestamp arrival, const NicState& nic_state) {
    const Image& image = program_->image();
    if (ram_.empty()) ram_ = program_->ram();
    ram_.resize(image.ram.size());
    ram_.resize(image.ram.size() + sizeof(pcclab_probe));
    ram_.insert(ram_.end(), packet.begin(), packet.end());
    const Memory memory{image.rom, ram_};
    const Address address = PCCLAB_RAM_BASE + image.ram.size();
    auto& probe = memory.view<pcclab_probe>(address);
    probe.size = static_cast<std::uint32_t>(packet.size());
    probe.arrival_ns = arrival;
    probe.port = port;

    services_.nic_state = nic_state;
    services_.clear_watch_hits();
    const CallOutcome outcome =
        program_->engine().run({image.header.algo, {address}, budget_}, memory, services_);
    if (outcome.trap != Trap::none)
        throw FirmwareFault(image, outcome, "answering a probe, as the notification point");
    if (outcome.value != 0) return std::nullopt;
    ProbeAnswer answer{};
    std::memcpy(answer.data(), probe.answer, std::min<std::size_t>(probe.answer_size, sizeof answer));
    return answer;
}

}  // namespace pcclab::cores
