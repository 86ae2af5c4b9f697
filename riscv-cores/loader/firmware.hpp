#pragma once

#include <memory>
#include <span>
#include <vector>

#include "elf/image.hpp"
#include "engine/engine.hpp"
#include "loader/catalog.hpp"
#include "loader/event.hpp"
#include "loader/services.hpp"

namespace pcclab::cores {

/// A firmware that has started: its init has run, and its memory is what each NIC begins with.
/// All NICs with the same image, ports and parameters share one.
class Firmware {
public:
    /// `ports` are the NIC's port rates. Throws FirmwareFault if the firmware faults while it starts.
    Firmware(std::shared_ptr<const Image> image, std::span<const Rate> ports);

    /// Writes a parameter on every port, through the firmware's own callback. False if the firmware refuses.
    [[nodiscard]] bool set_parameter(std::uint32_t slot, std::uint32_t id, std::uint32_t value);

    const Image& image() const { return *image_; }
    const Engine& engine() const { return *engine_; }
    const Catalog& catalog() const { return catalog_; }
    const std::vector<std::uint8_t>& ram() const { return ram_; }
    const Log& log() const { return log_; }
    std::uint32_t ports() const { return ports_; }
    bool takes(EventType type) const { return (disabled_events_ >> static_cast<int>(type) & 1) == 0; }

private:
    Memory memory() { return {image_->rom, ram_}; }
    std::uint64_t call(Address entry, const std::array<std::uint64_t, 6>& arguments,
                       std::string_view occasion);

    std::shared_ptr<const Image> image_;
    std::unique_ptr<const Engine> engine_;
    std::vector<std::uint8_t> ram_;
    Catalog catalog_;
    Log log_;
    std::uint32_t ports_;
    std::uint32_t disabled_events_ = 0;
};

}  // namespace pcclab::cores
