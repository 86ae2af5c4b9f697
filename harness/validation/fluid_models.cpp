#include "validation/fluid_models.hpp"

#include <numbers>

namespace pcclab::validation {
namespace {

double in_bytes(Bytes size) {
    return static_cast<double>(size.count());
}
double bytes_per_second(Rate rate) {
    return static_cast<double>(rate.bps()) / 8;
}

}  // namespace

/// With the target rate eliminated, the fixed point is a^2 alpha = tau^2 R_AI R (b + d)(c + e), in the
/// paper's letters.
Bytes DcqcnModel::queue() const {
    const double share = bytes_per_second(link.rate) / in_bytes(link.packet) / link.flows;
    const double step = bytes_per_second(additive_step) / in_bytes(link.packet);
    const double tau = to_seconds(cnp_interval);
    const auto cuts_outweigh_increases = [&](double p) {
        const auto unmarked = [&](double packets) { return std::pow(1 - p, packets); };
        const double counted = in_bytes(byte_counter) / in_bytes(link.packet);
        const double timed = to_seconds(timer) * share;
        const double a = 1 - unmarked(tau * share);
        const double b = p / (unmarked(-counted) - 1);
        const double c = b * unmarked(fast_recovery_steps * counted);
        const double d = p / (unmarked(-timed) - 1);
        const double e = d * unmarked(fast_recovery_steps * timed);
        const double alpha = 1 - unmarked(to_seconds(alpha_interval) * share);
        return a * a * alpha > tau * tau * step * share * (b + d) * (c + e);
    };
    double low = 0;
    double high = link.ecn.pmax;
    for (int i = 0; i < 60; ++i) {
        const double middle = (low + high) / 2;
        (cuts_outweigh_increases(middle) ? high : low) = middle;
    }
    return link.ecn.kmin +
           Bytes{std::llround(in_bytes(link.ecn.kmax - link.ecn.kmin) * high / link.ecn.pmax)};
}

/// (q - Kmin)(q + C d) = n (Kmax - Kmin) U / Pmax, where n CNPs a round trip undo every flow's alpha.
Bytes BarreModel::queue() const {
    const double cnps =
        link.flows * std::log(1 - alpha.gbps() * link.flows / link.rate.gbps()) / std::log(beta);
    const double product =
        cnps * in_bytes(link.ecn.kmax - link.ecn.kmin) * in_bytes(link.packet) / link.ecn.pmax;
    const double path = in_bytes(link.rate.bytes_in(base_rtt));
    const double kmin = in_bytes(link.ecn.kmin);
    return Bytes{std::llround((kmin - path + std::sqrt((path + kmin) * (path + kmin) + 4 * product)) / 2)};
}

/// The loop's gain is a e^(-sD) / (s^2 + b s + c).
double BarreModel::phase_margin() const {
    const double capacity = bytes_per_second(link.rate);
    const double share = capacity / link.flows;
    const double delay = to_seconds(base_rtt) + in_bytes(queue()) / capacity;
    const double z = 1 - bytes_per_second(alpha) / share;
    const double a = link.flows * share * share * z * std::log(beta) * link.ecn.pmax /
                     (in_bytes(link.packet) * in_bytes(link.ecn.kmax - link.ecn.kmin));
    const double b = (1 - z * (1 + std::log(z))) / delay;
    const double c = -z * std::log(z) / (delay * delay);

    // Unit gain is (c - w^2)^2 + (b w)^2 = a^2, a quadratic in w^2. With no root, the gain is below 1
    // everywhere.
    const double half = c - b * b / 2;
    const double w = std::sqrt(half + std::sqrt(half * half - c * c + a * a));
    return std::isnan(w) ? std::numbers::pi : std::numbers::pi - w * delay - std::atan2(b * w, c - w * w);
}

}  // namespace pcclab::validation
