#include "loader/instance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "loader/fault.hpp"

namespace pcclab::cores {
namespace {

constexpr RateUnits default_rate = 4096;
constexpr std::uint32_t overload_bit = 1U << 4;

constexpr std::uint32_t clip_16(std::uint32_t value) {
    return std::min<std::uint32_t>(value, UINT16_MAX);
}

/// The layout of doca_pcc_dev_event_t, with every word big-endian.
void encode(const Event& event, std::span<std::uint32_t, 11> words) {
    const auto put = [&](std::size_t index, std::uint32_t value) { words[index] = __builtin_bswap32(value); };
    words[0] = words[1] = words[2] = words[10] = 0;
    put(3,
        static_cast<std::uint32_t>(event.type) | event.subtype << 8 | event.port << 16 | event.flags << 24);
    put(4, event.flow_tag);
    put(5, event.psn);
    put(6, event.timestamp);
    put(7, event.first_timestamp);
    if (event.type == EventType::tx) {
        put(8, clip_16((event.bytes + 16) / 32) | clip_16(event.count) << 16);
        put(9, event.qp_number);
    } else if (event.type == EventType::rtt) {
        put(8, event.responder_timestamp);
        put(9, event.responder_timestamp);
    } else {
        put(8, event.first_psn);
        put(9, clip_16(event.count));
    }
}

}  // namespace

Instance::Instance(std::shared_ptr<const Firmware> firmware, std::uint32_t slot, std::uint32_t budget)
    : call_{.budget = budget}, slot_(slot), services_(firmware->image().header.device) {
    restart(std::move(firmware));
}

void Instance::restart(std::shared_ptr<const Firmware> firmware) {
    for (std::uint32_t port = 0; port < live_ports(); ++port) {
        retired_.emplace_back(firmware_, live_slot(port));
    }
    firmware_ = std::move(firmware);
    engine_ = engine_maker_ ? engine_maker_(*firmware_)
                            : std::shared_ptr<const Engine>{firmware_, &firmware_->engine()};
    ram_.clear();
    const Image& image = firmware_->image();
    call_.entry = image.header.algo;
    call_.arguments = {image.context(), image.frame() + offsetof(pcclab_frame, event),
                       image.frame() + offsetof(pcclab_frame, attr),
                       image.frame() + offsetof(pcclab_frame, results)};
}

void Instance::use_engine(EngineMaker maker) {
    engine_maker_ = std::move(maker);
    engine_ = engine_maker_(*firmware_);
}

Instance::Handled Instance::handle(const Event& event, Context& context) {
    if (ram_.empty()) [[unlikely]] {
        ram_ = firmware_->ram();
    }
    const Memory memory{firmware_->image().rom, ram_};
    auto& frame = memory.view<pcclab_frame>(PCCLAB_RAM_BASE + ram_.size() - sizeof(pcclab_frame));
    encode(event, frame.event);
    frame.attr = slot_ | ((event.flags & tx_flag::overloaded) != 0 ? overload_bit : 0);
    std::ranges::fill(frame.results, 0);
    frame.results[0] = default_rate;
    std::memcpy(frame.context, context.data(), sizeof context);

    const Outcome outcome = engine_->run(call_, memory, services_);
    if (outcome.trap != Trap::none) [[unlikely]] {
        fail(outcome, event);
    }

    std::memcpy(context.data(), frame.context, sizeof context);
    services_.surroundings.instructions += outcome.work.instructions;
    services_.surroundings.cycles += outcome.work.cycles;
    return {{std::min(frame.results[0], line_rate_units), frame.results[1] != 0}, outcome.work};
}

const pcclab_slot& Instance::live_slot(std::uint32_t port) const {
    const auto* device =
        reinterpret_cast<const pcclab_device*>(&ram_[firmware_->image().header.device - PCCLAB_RAM_BASE]);
    return device->slots[port][slot_position(slot_)];
}

void Instance::fail(const Outcome& outcome, const Event& event) const {
    throw FirmwareFault(firmware_->image(), outcome,
                        fmt::format("handling the {} event of flow {:#010x} (QP {:#x}) with timestamp {}",
                                    name_of(event.type), event.flow_tag, event.qp_number, event.timestamp));
}

}  // namespace pcclab::cores
