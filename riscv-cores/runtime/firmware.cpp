#include "runtime/firmware.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "runtime/fault.hpp"

namespace pcclab::cores {

Firmware::Firmware(std::shared_ptr<const Image> image, std::span<const Rate> ports, std::uint32_t threads,
                   Tracer* tracer)
    : Firmware(NotStarted{}, std::move(image), ports, threads, tracer) {
    if (image_->checked) {
        // NOLINTNEXTLINE(modernize-make-shared): the constructor is private
        checked_.reset(new Firmware{NotStarted{}, image_->checked, ports, threads, nullptr});
        checked_->services_.readings = services_.readings = std::make_shared<CounterReadings>();
    }
    start();
    repeat_checked(&Firmware::start);
}

Firmware::Firmware(NotStarted /*unused*/, std::shared_ptr<const Image> image, std::span<const Rate> ports,
                   std::uint32_t threads, Tracer* tracer)
    : image_(std::move(image)),
      engine_(std::make_unique<FastEngine>(image_->code(), image_->code_base, image_->getters)),
      ram_(image_->ram),
      services_(*image_, &catalog_),
      ports_(ports.begin(), ports.end()),
      tracer_(tracer) {
    assert(ports.size() <= PCCLAB_PORTS && "a NIC has no more ports than the ABI");
    services_.threads = threads;
}

void Firmware::start() {
    const pcclab_header& header = image_->header;
    const Memory memory{image_->rom, ram_};
    auto& device = memory.view<pcclab_device>(header.device);
    for (auto& port : device.slots) {
        for (pcclab_slot& slot : port) slot.algo_index = PCCLAB_NO_ALGO;
    }
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        device.port_gbps[port] = static_cast<std::uint32_t>(std::max(1L, std::lround(ports_[port].gbps())));
    }

    const Address mask = image_->frame() + offsetof(pcclab_frame, word);
    caller().call(header.init, {mask}, "starting, in doca_pcc_dev_user_init");
    disabled_events_ = memory.view<std::uint32_t>(mask);
    for (const EventType type : event_types) {
        const bool fits = type == EventType::pull
                              ? image_->has(PCCLAB_GRANTS_CREDIT)
                              : type == EventType::tx || is_of_uet(type) == image_->has(PCCLAB_NEEDS_UET);
        if (!fits) disabled_events_ |= 1U << static_cast<int>(type);
    }
    for (std::size_t port = 0; port < ports_.size() && header.port_info_changed != 0; ++port) {
        caller().call(header.port_info_changed, {port}, "starting, in doca_pcc_dev_user_port_info_changed");
    }
    services_.end_declarations();
}

bool Firmware::take(const HostCall& call) {
    calls_.push_back(call);
    const bool is_taken = caller().make(call).has_value();
    repeat_checked([&](Firmware& checked) {
        checked.calls_.push_back(call);
        checked.caller().make(call);
    });
    return is_taken;
}

void Firmware::repeat_checked(const std::function<void(Firmware&)>& action) {
    if (!checked()) return;
    services_.readings->rewind();
    try {
        action(*checked_);
    } catch (const FirmwareFault& fault) {
        checked_fault_ = fault.what();
    }
    services_.readings->clear();
}

std::span<const BadCall> Firmware::checked_bad_calls() const {
    return checked_ ? checked_->bad_calls() : std::span<const BadCall>{};
}

}  // namespace pcclab::cores
