// Time, size, rate and frequency, each a type of its own and each a whole number.
#pragma once

#include <chrono>
#include <cmath>
#include <compare>
#include <cstdint>

namespace pcclab {

using namespace std::chrono_literals;

/// An instant or a span of simulated time. Picoseconds reach 106 days.
using Time = std::chrono::duration<std::int64_t, std::pico>;
inline constexpr Time never = Time::max();

constexpr double to_seconds(Time time) {
    return static_cast<double>(time.count()) / 1e12;
}
constexpr double to_microseconds(Time time) {
    return static_cast<double>(time.count()) / 1e6;
}
constexpr std::int64_t to_nanoseconds(Time time) {
    return time.count() / 1000;
}
inline Time from_seconds(double seconds) {
    return Time{std::llround(seconds * 1e12)};
}

constexpr std::int64_t divide_up(std::int64_t amount, std::int64_t parts) {
    return (amount + parts - 1) / parts;
}
constexpr Time round_up(Time time, Time step) {
    return step * divide_up(time.count(), step.count());
}

class Bytes {
public:
    constexpr Bytes() = default;
    constexpr explicit Bytes(std::int64_t count) : count_(count) {}

    constexpr std::int64_t count() const { return count_; }
    constexpr double bits() const { return 8.0 * static_cast<double>(count_); }
    /// Returns the size of each of `parts` equal parts that together cover this size.
    constexpr Bytes share(std::int64_t parts) const { return Bytes{divide_up(count_, parts)}; }

    constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
    constexpr Bytes& operator-=(Bytes other) { return *this = *this - other; }
    friend constexpr Bytes operator+(Bytes a, Bytes b) { return Bytes{a.count_ + b.count_}; }
    friend constexpr Bytes operator-(Bytes a, Bytes b) { return Bytes{a.count_ - b.count_}; }
    friend constexpr Bytes operator*(Bytes a, std::int64_t n) { return Bytes{a.count_ * n}; }
    friend constexpr Bytes operator/(Bytes a, std::int64_t n) { return Bytes{a.count_ / n}; }
    constexpr auto operator<=>(const Bytes&) const = default;

    void list_state(auto& state) { state(count_); }

private:
    std::int64_t count_ = 0;
};

class Rate {
public:
    constexpr Rate() = default;
    constexpr explicit Rate(std::int64_t bits_per_second) : bps_(bits_per_second) {}

    constexpr std::int64_t bps() const { return bps_; }
    constexpr double gbps() const { return static_cast<double>(bps_) / 1e9; }
    Time time_for(Bytes size) const { return from_seconds(size.bits() / static_cast<double>(bps_)); }
    Bytes bytes_in(Time time) const {
        return Bytes{std::llround(to_seconds(time) * static_cast<double>(bps_) / 8)};
    }

    friend constexpr Rate operator+(Rate a, Rate b) { return Rate{a.bps_ + b.bps_}; }
    constexpr auto operator<=>(const Rate&) const = default;

    void list_state(auto& state) { state(bps_); }

private:
    std::int64_t bps_ = 0;
};

class Frequency {
public:
    constexpr Frequency() = default;
    constexpr explicit Frequency(std::int64_t hertz) : hertz_(hertz) {}

    constexpr std::int64_t hertz() const { return hertz_; }
    constexpr auto operator<=>(const Frequency&) const = default;

private:
    std::int64_t hertz_ = 0;
};

/// The time that one byte or cycle takes. Multiplying it by a count needs no division, and rounds up to a
/// picosecond.
class Period {
public:
    constexpr Period() = default;
    constexpr explicit Period(Rate rate) : scaled_(8 * scaled_second / static_cast<Wide>(rate.bps())) {}
    constexpr explicit Period(Frequency clock) : scaled_(scaled_second / static_cast<Wide>(clock.hertz())) {}

    constexpr Time operator*(std::uint64_t count) const {
        return Time{static_cast<std::int64_t>((Wide{count} * scaled_ + one - 1) >> fraction_bits)};
    }

    void list_state(auto& state) { state(scaled_); }

private:
    using Wide = unsigned __int128;
    static constexpr int fraction_bits = 24;
    static constexpr Wide one = Wide{1} << fraction_bits;
    static constexpr Wide scaled_second = one * 1'000'000'000'000;

    std::uint64_t scaled_ = 0;
};

inline double gigabits_per_second(Bytes size, Time time) {
    return size.bits() / to_seconds(time) / 1e9;
}

// NOLINTBEGIN(google-runtime-int): the language fixes the argument type of a literal.
constexpr Bytes operator""_B(unsigned long long n) {
    return Bytes{static_cast<std::int64_t>(n)};
}
constexpr Bytes operator""_KB(unsigned long long n) {
    return operator""_B(n * 1000);
}
constexpr Bytes operator""_MB(unsigned long long n) {
    return operator""_B(n * 1000'000);
}
constexpr Bytes operator""_GB(unsigned long long n) {
    return operator""_B(n * 1000'000'000);
}
constexpr Bytes operator""_KiB(unsigned long long n) {
    return operator""_B(n << 10);
}
constexpr Bytes operator""_MiB(unsigned long long n) {
    return operator""_B(n << 20);
}
constexpr Rate operator""_Mbps(unsigned long long n) {
    return Rate{static_cast<std::int64_t>(n * 1000'000)};
}
constexpr Rate operator""_Gbps(unsigned long long n) {
    return operator""_Mbps(n * 1000);
}
constexpr Frequency operator""_MHz(unsigned long long n) {
    return Frequency{static_cast<std::int64_t>(n * 1000'000)};
}
// NOLINTEND(google-runtime-int)

}  // namespace pcclab
