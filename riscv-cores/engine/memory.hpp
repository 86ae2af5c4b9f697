// The memory that firmware can reach.
#pragma once

#include <pcclab_abi.h>

#include <bit>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <span>

namespace pcclab::cores {

static_assert(std::endian::native == std::endian::little, "guest values are copied as they lie");

using Address = std::uint64_t;

/// One NIC's view of memory: the ROM that all NICs share, and its own RAM. Every access is checked.
class Memory {
public:
    /// ROM and RAM must each hold at least 8 bytes before anything is loaded or stored.
    Memory(std::span<const std::uint8_t> rom, std::span<std::uint8_t> ram) : rom_(rom), ram_(ram) {}

    template <class T>
    [[nodiscard]] bool load(Address address, T& value) const {
        static_assert(sizeof(T) <= 8);
        assert(ram_.size() >= 8 && "the bounds check must not wrap");
        if (address - PCCLAB_RAM_BASE <= ram_.size() - sizeof(T)) [[likely]] {
            std::memcpy(&value, ram_.data() + (address - PCCLAB_RAM_BASE), sizeof(T));
            return true;
        }
        assert(rom_.size() >= sizeof(T) && "the bounds check must not wrap");
        if (address - PCCLAB_ROM_BASE > rom_.size() - sizeof(T)) return false;
        std::memcpy(&value, rom_.data() + (address - PCCLAB_ROM_BASE), sizeof(T));
        return true;
    }

    template <class T>
    [[nodiscard]] bool store(Address address, T value) const {
        static_assert(sizeof(T) <= 8);
        assert(ram_.size() >= 8 && "the bounds check must not wrap");
        if (address - PCCLAB_RAM_BASE > ram_.size() - sizeof(T)) [[unlikely]] {
            return false;
        }
        std::memcpy(ram_.data() + (address - PCCLAB_RAM_BASE), &value, sizeof(T));
        return true;
    }

    /// Returns a structure of the ABI in place. The address must not come from the firmware unchecked.
    template <class T>
    T& view(Address address) const {
        assert(address >= PCCLAB_RAM_BASE && address - PCCLAB_RAM_BASE + sizeof(T) <= ram_.size() &&
               "the structure lies within RAM");
        assert(address % alignof(T) == 0 && "the structure is aligned");
        return *reinterpret_cast<T*>(ram_.data() + (address - PCCLAB_RAM_BASE));
    }

    std::span<const std::uint8_t> rom() const { return rom_; }
    std::span<std::uint8_t> ram() const { return ram_; }

private:
    std::span<const std::uint8_t> rom_;
    std::span<std::uint8_t> ram_;
};

}  // namespace pcclab::cores
