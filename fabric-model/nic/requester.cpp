#include "nic/requester.hpp"

#include <algorithm>
#include <cmath>

namespace pcclab::fabric {

void Requester::set_clock_back(Time span) {
    clock_.offset -= span;
    clock_loss_ += span;
}

cores::RateUnits Requester::first_rate(Rate port) const {
    const double share = std::min(1.0, settings_.initial_rate.value_or(port).gbps() / port.gbps());
    return static_cast<cores::RateUnits>(std::max(1.0, share * cores::line_rate_units));
}

cores::RateUnits Requester::rate_within(std::uint32_t window, cores::RateUnits rate, Rate port) const {
    if (window == no_window) return rate;
    const double share = Bytes{window}.bits() / std::max(port.bytes_in(settings_.round_trip), 1_B).bits();
    return static_cast<cores::RateUnits>(std::min<double>(rate, std::ceil(share * cores::line_rate_units)));
}

Requester::QpStatus Requester::status_of(const QpSpec& spec, std::uint32_t window, cores::RateUnits rate,
                                         Rate port) const {
    const auto rate_of = [&](cores::RateUnits units) {
        const double share = static_cast<double>(units) / cores::line_rate_units;
        return Rate{std::llround(share * static_cast<double>(port.bps()))};
    };
    return {.spec = spec,
            .rate = rate_of(rate_within(window, rate, port)),
            .window = window == no_window ? std::nullopt : std::optional{Bytes{window}},
            .pacing = rate_of(rate)};
}

void Requester::wait_for_bus(Time now, Port& wire) {
    constexpr Time bus_jitter = 64ns;
    if (settings_.has_noise && wire.free_at() <= now)
        wire.stay_idle_until(now + Time{random_.below(bus_jitter.count())});
}

Time Requester::next_host_call() {
    const std::vector<TimedCall>& calls = settings_.calls;
    const std::uint32_t host = cluster_.instance().nic_state().host;
    while (next_call_ < calls.size() && !std::ranges::binary_search(calls[next_call_].hosts, host))
        ++next_call_;
    return next_call_ < calls.size() ? calls[next_call_].at : never;
}

void Requester::make_host_call(Time now) {
    const TimedCall& timed = settings_.calls[next_call_++];
    if (timed.image == cluster_.instance().firmware().shared_image()) cluster_.take(now, timed.call);
}

void Requester::await_calls_from(Time time) {
    next_call_ = static_cast<std::size_t>(
        std::ranges::lower_bound(settings_.calls, time, {}, &TimedCall::at) - settings_.calls.begin());
    reset_host_timer();
}

}  // namespace pcclab::fabric
