// The memory that a rank's NIC reads and writes.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "backend/testbed/verbs/qp_layout.hpp"

namespace pcclab {

/// Every rank holds the same random pattern, and sends from it. Unverified, all that arrives lands in one
/// place. Verified, each QP is a stream that starts at its own place in the pattern and lands in a ring of
/// its own, so a byte that is lost, late, misplaced or another QP's does not match.
class PayloadMemory {
public:
    static constexpr Bytes ring_size = 512_KiB;

    PayloadMemory(std::span<const LaidQp> qps, Bytes write_size, bool verifies);

    std::span<std::byte> all() const { return {bytes_.get(), size_}; }
    bool verifies() const { return verifies_; }
    /// Offsets in all().
    std::size_t landing(std::uint32_t qp) const { return qps_[qp].landing; }
    std::size_t source(std::uint32_t qp, Bytes position) const;
    /// From the peer's landing.
    std::size_t target(Bytes position) const;
    /// The most that one write at this position of a stream may carry.
    Bytes longest_write(Bytes position) const;

    /// The position of the first wrong byte of a write that has arrived.
    std::optional<Bytes> find_wrong_byte(std::uint32_t qp, Bytes position, Bytes length) const;

private:
    struct Place {
        std::size_t landing;
        std::size_t shift;
    };

    Bytes write_size_;
    bool verifies_;
    std::vector<Place> qps_;
    std::size_t size_ = 0;
    std::unique_ptr<std::byte, void (*)(void*)> bytes_;
};

}  // namespace pcclab
