#pragma once

#include <pcclab_abi.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

namespace pcclab::cores {

static_assert(std::endian::native == std::endian::little, "guest values are copied as they lie");

using Address = std::uint64_t;

/// One NIC's view of memory: the ROM that all NICs share, and its own RAM. Every access is checked.
class Memory {
public:
    /// Each must hold at least 8 bytes.
    Memory(std::span<const std::uint8_t> rom, std::span<std::uint8_t> ram) : rom_(rom), ram_(ram) {}

    template <class T>
    [[nodiscard]] bool load(Address address, T& value) const {
        static_assert(sizeof(T) <= 8);
        if (address - PCCLAB_RAM_BASE <= ram_.size() - sizeof(T)) [[likely]] {
            std::memcpy(&value, ram_.data() + (address - PCCLAB_RAM_BASE), sizeof(T));
            return true;
        }
        if (address - PCCLAB_ROM_BASE > rom_.size() - sizeof(T)) return false;
        std::memcpy(&value, rom_.data() + (address - PCCLAB_ROM_BASE), sizeof(T));
        return true;
    }

    template <class T>
    [[nodiscard]] bool store(Address address, T value) const {
        static_assert(sizeof(T) <= 8);
        if (address - PCCLAB_RAM_BASE > ram_.size() - sizeof(T)) [[unlikely]] {
            return false;
        }
        std::memcpy(ram_.data() + (address - PCCLAB_RAM_BASE), &value, sizeof(T));
        return true;
    }

    /// A structure of the ABI, in place. The caller knows that it lies within RAM and is aligned.
    template <class T>
    T& view(Address address) const {
        return *reinterpret_cast<T*>(ram_.data() + (address - PCCLAB_RAM_BASE));
    }

    std::span<const std::uint8_t> rom() const { return rom_; }
    std::span<std::uint8_t> ram() const { return ram_; }

private:
    std::span<const std::uint8_t> rom_;
    std::span<std::uint8_t> ram_;
};

}  // namespace pcclab::cores
