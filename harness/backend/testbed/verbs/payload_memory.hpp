// The memory that a rank's NIC reads and writes.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "backend/testbed/verbs/qp_layout.hpp"

namespace pcclab {

/// Without verification, all writes arrive in one buffer. With it, every rank holds the same random pattern
/// and sends from that. Each QP's stream starts at its own place in the pattern and arrives in its own ring,
/// so a byte that is lost, late, misplaced or from another QP does not match.
class PayloadMemory {
public:
    static constexpr Bytes ring_size = 512_KiB;

    PayloadMemory(std::span<const PlannedQp> qps, Bytes write_size, bool verifies);

    std::span<std::byte> all() const { return {bytes_.get(), size_}; }
    bool verifies() const { return verifies_; }
    /// These two return offsets in all(): of the QP's receive buffer, and of what it sends at this position
    /// of its stream.
    std::size_t receive_buffer(std::uint32_t qp) const { return qps_[qp].receive_buffer; }
    std::size_t source(std::uint32_t qp, Bytes position) const;
    /// Returns where this position of a stream goes, as an offset in the peer's receive buffer.
    std::size_t target(Bytes position) const;
    /// Returns the most that one write at this position of a stream may carry.
    Bytes longest_write(Bytes position) const;

    /// Checks a write that has arrived, and returns the stream position of its first wrong byte, if any.
    std::optional<Bytes> find_wrong_byte(std::uint32_t qp, Bytes position, Bytes length) const;

private:
    struct Place {
        std::size_t receive_buffer;
        std::size_t shift;
    };

    Bytes write_size_;
    bool verifies_;
    std::vector<Place> qps_;
    std::size_t size_ = 0;
    std::unique_ptr<std::byte, void (*)(void*)> bytes_;
};

}  // namespace pcclab
