// A sum over distinct keys, estimated in bounded memory.
#pragma once

#include <cmath>
#include <cstdint>
#include <unordered_map>

namespace pcclab {

/// Adds up weights, counting each key once. The sum is exact up to 8192 keys. Past that, only a sample of the
/// keys is kept, and the sum is good to about 2%.
class DistinctSum {
public:
    /// `hash` identifies the key. It must be well mixed, because its value decides whether the key is
    /// sampled.
    void add(std::uint64_t hash, double weight) {
        constexpr std::size_t most_kept = 8192;
        if (!is_sampled(hash)) return;
        sample_[hash] = weight;
        while (sample_.size() > most_kept) {
            ++halvings_;
            std::erase_if(sample_, [this](const auto& entry) { return !is_sampled(entry.first); });
        }
    }

    double keys() const { return std::ldexp(static_cast<double>(sample_.size()), halvings_); }
    double total() const {
        double sum = 0;
        for (const auto& entry : sample_) sum += entry.second;
        return std::ldexp(sum, halvings_);
    }

private:
    bool is_sampled(std::uint64_t hash) const { return hash <= UINT64_MAX >> halvings_; }

    std::unordered_map<std::uint64_t, double> sample_;
    int halvings_ = 0;
};

}  // namespace pcclab
