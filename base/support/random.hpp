// Seeded random numbers and hashing. The standard library's distributions differ between implementations, and
// results must not.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

namespace pcclab {

/// The SplitMix64 finaliser: each input bit affects every output bit.
constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

inline constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
    return mix(a + (b + 1) * golden_ratio);
}

/// Maps a hash evenly onto 0..count-1.
constexpr std::uint32_t pick(std::uint64_t hash, std::uint32_t count) {
    return static_cast<std::uint32_t>((hash >> 32) * count >> 32);
}

/// Each part of the model draws from its own streams, so a change to one part of a scenario leaves the other
/// parts' draws alone.
enum class RandomStream : std::uint8_t { switches, servers, nics, jobs, routes, draws, tokens };

/// A SplitMix64 generator. The same seed, stream and index always give the same numbers.
class Random {
public:
    Random(std::uint64_t seed, RandomStream stream, std::uint64_t index)
        : state_(mix(mix(mix(seed), static_cast<std::uint64_t>(stream)), index)) {}

    std::uint64_t next() { return mix(state_ += golden_ratio); }
    std::uint32_t below(std::uint32_t count) { return pick(next(), count); }
    /// Returns a number in [0, 1).
    double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
    bool chance(double probability) { return probability > 0 && uniform() < probability; }
    double exponential(double mean) { return -mean * std::log1p(-uniform()); }

    /// Draws a standard normal variable by the method of Box and Muller.
    double normal() {
        const double radius = std::sqrt(exponential(2));
        return radius * std::cos(2 * std::numbers::pi * uniform());
    }

    template <class T>
    void shuffle(std::vector<T>& items) {
        for (std::size_t i = items.size(); i > 1; --i) {
            std::swap(items[i - 1], items[below(static_cast<std::uint32_t>(i))]);
        }
    }

    void list_state(auto& state) { state(state_); }

private:
    std::uint64_t state_;
};

}  // namespace pcclab
