#include "device/device.hpp"

namespace pcclab::fabric {

Device::Device(std::string name, const Wiring& wiring, PortId first, PortId last, Random random)
    : ScheduledDevice(last - first), random_(random), first_port_(first), name_(std::move(name)) {
    ports_.reserve(last - first);
    for (PortId port = first; port < last; ++port) ports_.emplace_back(wiring.link(port), *this);
    for (PortId port = first; port < last; ++port) set_loss(port - first, wiring.link(port).loss);
}

void Device::set_loss(std::uint32_t port, double probability) {
    if (loss_.empty() && probability == 0) return;
    loss_.resize(ports_.size());
    loss_[port] = probability;
}

void Device::list_state(State& state) {
    list_traffic(state);
    state.each(ports_);
    state(random_, loss_);
}

}  // namespace pcclab::fabric
