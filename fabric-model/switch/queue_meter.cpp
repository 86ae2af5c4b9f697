#include "switch/queue_meter.hpp"

#include <bit>

namespace pcclab::fabric {
namespace {

// Depths count in units of 16 bytes, and keep their top 7 bits: 64 buckets to an octave.
constexpr int unit_bits = 4;
constexpr int kept_bits = 7;
constexpr std::size_t per_octave = 1U << (kept_bits - 1);

std::size_t bucket_of(Bytes depth) {
    const auto units = static_cast<std::uint64_t>(depth.count()) >> unit_bits;
    const int dropped = std::max(0, static_cast<int>(std::bit_width(units)) - kept_bits);
    return static_cast<std::size_t>(dropped) * per_octave + (units >> dropped);
}

Bytes middle_of(std::size_t bucket) {
    const std::size_t dropped = std::max<std::size_t>(bucket / per_octave, 1) - 1;
    return Bytes{
        static_cast<std::int64_t>((2 * (bucket - dropped * per_octave) + 1) << (dropped + unit_bits - 1))};
}

}  // namespace

void QueueMeter::count(std::int64_t ticks) {
    if (depth_ == Bytes{}) return;
    const std::size_t bucket = bucket_of(depth_);
    if (bucket >= buckets_.size()) buckets_.resize(bucket + per_octave);
    buckets_[bucket] += static_cast<std::uint64_t>(ticks);
}

void QueueMeter::restart(Time now) {
    const Bytes depth = depth_;
    *this = {};
    start_ = changed_at_ = now;
    depth_ = peak_ = depth;
}

double QueueMeter::area(Time end) const {
    const auto since_change = static_cast<double>(std::max(end - changed_at_, Time{}).count());
    return area_ + static_cast<double>(depth_.count()) * since_change;
}

void QueueMeter::add(double area, std::span<const double> ticks) {
    area_ += area;
    buckets_.resize(std::max(buckets_.size(), ticks.size()));
    for (std::size_t bucket = 0; bucket < ticks.size(); ++bucket)
        buckets_[bucket] += static_cast<std::uint64_t>(std::llround(std::max(0.0, ticks[bucket])));
}

double QueueMeter::mean(Time end) const {
    return end <= start_ ? 0 : area(end) / static_cast<double>((end - start_).count());
}

Bytes QueueMeter::percentile(double fraction, Time end) const {
    QueueMeter closed = *this;
    closed.change(std::max(end, changed_at_), Bytes{});
    const double allowed_above =
        (1 - fraction) * static_cast<double>(tick_of(closed.changed_at_) - tick_of(start_));
    std::uint64_t above = 0;
    for (std::size_t bucket = closed.buckets_.size(); bucket-- > 0;) {
        above += closed.buckets_[bucket];
        if (static_cast<double>(above) > allowed_above) return std::min(middle_of(bucket), max());
    }
    return {};
}

}  // namespace pcclab::fabric
