#include "backend/testbed/verbs/payload_memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "support/random.hpp"

namespace pcclab {
namespace {

/// The period is a prime, so that no lap of a ring is like the one before.
constexpr std::size_t pattern_period = 262'139;
constexpr Bytes page_size = 4_KiB;

std::size_t whole_pages(Bytes size) {
    return static_cast<std::size_t>(divide_up(size.count(), page_size.count()) * page_size.count());
}

}  // namespace

PayloadMemory::PayloadMemory(std::span<const PlannedQp> qps, Bytes write_size, bool verifies)
    : write_size_(verifies ? std::min(write_size, ring_size / 4) : write_size),
      verifies_(verifies),
      bytes_(nullptr, std::free) {
    const std::size_t sink = whole_pages((verifies ? Bytes{pattern_period} : Bytes{}) + write_size_);
    size_ = sink + whole_pages(write_size_);
    for (const PlannedQp& qp : qps) {
        const Connection& connection = qp.connection;
        const std::uint64_t ends =
            mix(mix(connection.from, connection.to), mix(connection.job, connection.id));
        const bool has_ring = verifies && !qp.sends;
        qps_.push_back({has_ring ? size_ : sink, mix(ends, qp.index) % pattern_period});
        if (has_ring) size_ += whole_pages(ring_size);
    }
    bytes_.reset(static_cast<std::byte*>(std::aligned_alloc(whole_pages(page_size), size_)));
    if (!bytes_) throw std::bad_alloc();
    std::memset(bytes_.get(), 0, size_);
    if (!verifies) return;
    for (std::size_t at = 0; at < pattern_period; ++at) all()[at] = static_cast<std::byte>(mix(at, 0));
    std::copy_n(bytes_.get(), sink - pattern_period, bytes_.get() + pattern_period);
}

std::size_t PayloadMemory::source(std::uint32_t qp, Bytes position) const {
    return verifies_ ? (qps_[qp].shift + static_cast<std::size_t>(position.count())) % pattern_period : 0;
}

std::size_t PayloadMemory::target(Bytes position) const {
    return verifies_ ? static_cast<std::size_t>(position.count() % ring_size.count()) : 0;
}

Bytes PayloadMemory::longest_write(Bytes position) const {
    return verifies_ ? std::min(write_size_, ring_size - Bytes{position.count() % ring_size.count()})
                     : write_size_;
}

std::optional<Bytes> PayloadMemory::find_wrong_byte(std::uint32_t qp, Bytes position, Bytes length) const {
    if (length > longest_write(position)) return position + longest_write(position);
    const std::byte* const arrived = bytes_.get() + receive_buffer(qp) + target(position);
    const std::byte* const right = bytes_.get() + source(qp, position);
    if (std::memcmp(arrived, right, static_cast<std::size_t>(length.count())) == 0) return std::nullopt;
    return position + Bytes{std::mismatch(arrived, arrived + length.count(), right).first - arrived};
}

}  // namespace pcclab
