// How well what was skipped agrees with the packets that were run to check it.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

namespace pcclab {

class AuditTally {
public:
    /// `error` is the share by which the prediction missed, and `bytes` are those that the audit stands for.
    void add(double error, double bytes) {
        ++count_;
        weighted_errors_ += std::abs(error) * bytes;
        bytes_ += bytes;
    }

    std::uint64_t count() const { return count_; }
    std::optional<double> mean_error() const {
        return bytes_ > 0 ? std::optional{weighted_errors_ / bytes_} : std::nullopt;
    }

    void list_state(auto& state) { state(count_, weighted_errors_, bytes_); }

private:
    std::uint64_t count_ = 0;
    double weighted_errors_ = 0;
    double bytes_ = 0;
};

}  // namespace pcclab
