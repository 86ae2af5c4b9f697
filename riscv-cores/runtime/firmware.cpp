#include "runtime/firmware.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

namespace pcclab::cores {

Firmware::Firmware(std::shared_ptr<const Image> image, std::span<const Rate> ports, std::uint32_t threads,
                   Tracer* tracer)
    : image_(std::move(image)),
      engine_(std::make_unique<FastEngine>(image_->code(), image_->code_base, image_->getters)),
      ram_(image_->ram),
      services_(*image_, &catalog_),
      ports_(ports.begin(), ports.end()),
      tracer_(tracer) {
    assert(ports.size() <= PCCLAB_PORTS && "a NIC has no more ports than the ABI");
    services_.threads = threads;
    const pcclab_header& header = image_->header;
    const Memory memory{image_->rom, ram_};
    auto& device = memory.view<pcclab_device>(header.device);
    for (auto& port : device.slots) {
        for (pcclab_slot& slot : port) slot.algo_index = PCCLAB_NO_ALGO;
    }
    for (std::size_t port = 0; port < ports.size(); ++port) {
        device.port_gbps[port] = static_cast<std::uint32_t>(std::max(1L, std::lround(ports[port].gbps())));
    }

    const Address mask = image_->frame() + offsetof(pcclab_frame, word);
    caller().call(header.init, {mask}, "starting, in doca_pcc_dev_user_init");
    disabled_events_ = memory.view<std::uint32_t>(mask);
    for (std::size_t port = 0; port < ports.size() && header.port_info_changed != 0; ++port) {
        caller().call(header.port_info_changed, {port}, "starting, in doca_pcc_dev_user_port_info_changed");
    }
    services_.end_declarations();
}

bool Firmware::take(const HostCall& call) {
    calls_.push_back(call);
    return caller().make(call).has_value();
}

}  // namespace pcclab::cores
