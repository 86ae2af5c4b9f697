#include "loader/firmware.hpp"

#include <algorithm>
#include <cmath>

#include "engine/fast_engine.hpp"
#include "loader/fault.hpp"

namespace pcclab::cores {
namespace {

/// Enough to fill all of RAM with tables, and a fraction of a second on the host.
constexpr std::uint32_t start_budget = 50'000'000;

}  // namespace

Firmware::Firmware(std::shared_ptr<const Image> image, std::span<const Rate> ports)
    : image_(std::move(image)),
      engine_(std::make_unique<FastEngine>(image_->code(), image_->code_base)),
      ram_(image_->ram),
      ports_(static_cast<std::uint32_t>(ports.size())) {
    const pcclab_header& header = image_->header;
    auto& device = memory().view<pcclab_device>(header.device);
    for (auto& port : device.slots) {
        for (pcclab_slot& slot : port) slot.algo_index = PCCLAB_NO_ALGO;
    }
    for (std::uint32_t port = 0; port < ports_; ++port) {
        device.port_gbps[port] = static_cast<std::uint32_t>(std::max(1L, std::lround(ports[port].gbps())));
    }

    const Address mask = image_->frame() + offsetof(pcclab_frame, word);
    call(header.init, {mask}, "starting, in doca_pcc_dev_user_init");
    disabled_events_ = memory().view<std::uint32_t>(mask);
    for (std::uint32_t port = 0; port < ports_ && header.port_info_changed != 0; ++port) {
        call(header.port_info_changed, {port}, "starting, in doca_pcc_dev_user_port_info_changed");
    }
}

bool Firmware::set_parameter(std::uint32_t slot, std::uint32_t id, std::uint32_t value) {
    const Address new_value = image_->frame() + offsetof(pcclab_frame, word);
    for (std::uint32_t port = 0; port < ports_; ++port) {
        const Address params = image_->header.device + offsetof(pcclab_device, slots) +
                               (port * (PCCLAB_USER_SLOTS + 1) + slot_position(slot)) * sizeof(pcclab_slot);
        memory().view<std::uint32_t>(new_value) = value;
        const std::uint32_t old = memory().view<pcclab_slot>(params).params[id];
        // The internal algorithm is the device's own, and the firmware has no say in it.
        if (slot != PCCLAB_INTERNAL_SLOT &&
            call(image_->header.set_algo_params, {port, slot, id, 1, new_value, params},
                 "taking a parameter") != 0) {
            return false;
        }
        // Some callbacks store the value, perhaps corrected, and others only approve it.
        std::uint32_t& stored = memory().view<pcclab_slot>(params).params[id];
        if (stored == old) stored = value;
    }
    return true;
}

std::uint64_t Firmware::call(Address entry, const std::array<std::uint64_t, 6>& arguments,
                             std::string_view occasion) {
    Services services{image_->header.device, &catalog_};
    services.log = std::move(log_);
    const Outcome outcome = engine_->run({entry, arguments, start_budget}, memory(), services);
    log_ = std::move(services.log);
    if (outcome.trap != Trap::none) throw FirmwareFault(*image_, outcome, occasion);
    return outcome.value;
}

}  // namespace pcclab::cores
