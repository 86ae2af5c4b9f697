#pragma once

#include <map>
#include <memory>
#include <span>

#include "loader/firmware.hpp"
#include "toolchain/firmware_file.hpp"

namespace pcclab {

/// A firmware file with values for its parameters.
class FirmwareChoice {
public:
    struct Setting {
        std::uint32_t id;
        std::uint32_t value;
        Origin origin;
    };

    /// Starts the firmware once, to learn what it declares. Throws FirmwareFault.
    FirmwareChoice(FirmwareFile file, std::uint32_t slot, std::span<const Rate> ports);

    const FirmwareFile& file() const { return file_; }
    /// What is in the slot. It has no name, parameters or counters if the firmware left the slot empty.
    const cores::Algorithm& algorithm() const { return algorithm_; }
    const cores::Catalog& catalog() const { return catalog_; }

    std::span<const Setting> settings() const { return settings_; }
    void set(Setting setting) { settings_.push_back(std::move(setting)); }

    /// Started, with its parameters written, for a NIC with these ports. Throws InputError if it refuses one.
    std::shared_ptr<const cores::Firmware> started(std::span<const Rate> ports) const;

private:
    FirmwareFile file_;
    std::uint32_t slot_;
    cores::Catalog catalog_;
    cores::Algorithm algorithm_;
    std::vector<Setting> settings_;
    mutable std::map<std::vector<Rate>, std::shared_ptr<const cores::Firmware>> started_;
};

}  // namespace pcclab
