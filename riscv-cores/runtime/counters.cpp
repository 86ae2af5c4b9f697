// The part of Instance that keeps the firmware's counters: their maxima, and the threads' sets of them.
#include <algorithm>

#include "runtime/instance.hpp"

namespace pcclab::cores {
namespace {

/// The PPCC register's description in mstflint has a counter wrap to 0 when it exceeds its maximum.
void wrap(const Algorithm& algorithm, std::span<std::uint32_t> counters) {
    for (const auto& [id, max] : algorithm.counter_maxima) counters[id] %= max + 1;
}

/// A sum has 32 bits, as on a NIC. A least or greatest value that is still 0 has seen nothing.
std::uint32_t combine(CounterType type, std::uint32_t a, std::uint32_t b) {
    if (type == CounterType::accumulate) return a + b;
    return type == CounterType::max || a == 0 || b == 0 ? std::max(a, b) : std::min(a, b);
}

}  // namespace

std::size_t Instance::slot_offset(std::uint32_t port) const {
    return firmware_->image().header.device - PCCLAB_RAM_BASE + offsetof(pcclab_device, slots) +
           (port * (PCCLAB_USER_SLOTS + 1) + slot_position(slot_)) * sizeof(pcclab_slot);
}

std::span<std::uint32_t> Instance::live_counters(std::uint32_t port) {
    return reinterpret_cast<pcclab_slot*>(&ram_[slot_offset(port)])->counters;
}

const pcclab_slot& Instance::live_slot(std::uint32_t port) const {
    return *reinterpret_cast<const pcclab_slot*>(&ram_[slot_offset(port)]);
}

/// Returns the slot as the host reads it, with the sets' counters combined.
pcclab_slot Instance::combined_slot(std::uint32_t port) const {
    pcclab_slot slot = live_slot(port);
    const Algorithm* algorithm = counter_sets_.empty() ? nullptr : firmware_->catalog().in_slot(slot_);
    if (algorithm == nullptr) return slot;
    counter_sets_[port].visit_others([&](std::span<const std::uint32_t> set) {
        for (std::uint32_t id = 0; id < algorithm->counters.size(); ++id) {
            const auto type = algorithm->counter_types.find(id);
            slot.counters[id] =
                combine(type == algorithm->counter_types.end() ? CounterType::accumulate : type->second,
                        slot.counters[id], set[id]);
        }
    });
    wrap(*algorithm, slot.counters);
    return slot;
}

void Instance::select_counter_set() {
    for (std::uint32_t port = 0; port < counter_sets_.size(); ++port) {
        counter_sets_[port].select(services_.nic_state.core / firmware_->catalog().threads_per_counter_set,
                                   live_counters(port));
    }
}

void Instance::wrap_counters() {
    const Algorithm* algorithm = firmware_->catalog().in_slot(slot_);
    for (std::uint32_t port = 0; algorithm != nullptr && port < firmware_->ports(); ++port) {
        wrap(*algorithm, live_counters(port));
    }
}

}  // namespace pcclab::cores
