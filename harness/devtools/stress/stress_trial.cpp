#include "devtools/stress/stress_trial.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "scenario/parameters.hpp"
#include "support/random.hpp"

namespace pcclab {
namespace {

using cores::EventType;

/// At this time the microsecond timer wraps, and the timestamps wrap for the thousandth time.
constexpr Time both_wrap = 1us * (std::int64_t{1} << 32);
/// Clocks are shifted by multiples of this. It is a whole number of microseconds, and leaves a timestamp's
/// low 16 bits alone, since firmware may look at those.
constexpr Time shift_unit = 1ns * (125 << 16);

class TrialGenerator {
public:
    TrialGenerator(const Recording& base, const cores::Algorithm& algorithm, Random random, bool is_of_uet)
        : algorithm_(algorithm), random_(random), trial_{base}, is_of_uet_(is_of_uet) {}

    StressTrial run() {
        NicSetup& setup = trial_.recording.setup;
        trial_.wraps = random_.chance(0.3);
        if (random_.chance(0.2)) setup.ports = {one_of({25_Gbps, 100_Gbps, 200_Gbps, 800_Gbps})};
        flows_ = one_of({1U, 1U, 1U, 2U, 5U});
        writes_ = !algorithm_.parameters.empty() && random_.chance(0.5);
        for (std::uint32_t left = writes_ ? 1 + random_.below(4) : 0; left > 0; --left) write_parameter();
        for (std::uint32_t phases = 1 + random_.below(6); phases > 0; --phases) add_phase();

        std::vector<ReplayStep>& steps = trial_.recording.steps;
        setup.clock =
            trial_.wraps
                ? both_wrap -
                      round_up(times_[random_.below(static_cast<std::uint32_t>(times_.size()))], 2ns) +
                      2ns * one_of({0, 0, -1, 1, -500})
                : 2ns * random_.below(1U << 31);
        for (ReplayStep& step : steps) shift(step, setup.timestamp_at(Time{}), setup.probe);
        if (!trial_.wraps) steps.push_back({step::RunAlone{1}});
        return std::move(trial_);
    }

    /// Moves every clock that an event shows.
    static void shift(ReplayStep& step, cores::Timestamp by, fabric::ProbeKind probe) {
        auto* handle = std::get_if<step::HandleEvent>(&step.action);
        if (handle == nullptr) return;
        cores::Event& event = handle->event;
        event.timestamp += by;
        if (event.type == EventType::rtt && probe == fabric::ProbeKind::telemetry) {
            event.reply_timestamp = __builtin_bswap32(__builtin_bswap32(event.reply_timestamp) + by);
            return;
        }
        event.first_timestamp += by;
        if (event.type == EventType::rtt) event.reply_timestamp = event.responder_timestamp += by;
    }

private:
    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[random_.below(static_cast<std::uint32_t>(choices.size()))];
    }

    /// Draws a number from 0 to `most`, with each order of magnitude as likely as the next.
    std::uint32_t up_to(std::uint32_t most) {
        return static_cast<std::uint32_t>(
            std::min<double>(most, std::pow(most + 2.0, random_.uniform()) - 1));
    }

    void write_parameter() {
        const std::uint32_t id = random_.below(static_cast<std::uint32_t>(algorithm_.parameters.size()));
        const cores::Parameter& parameter = algorithm_.parameters[id];
        const std::string& name = parameter.description.name;
        if (!parameter.writable || is_ablation(parameter) || parameter.min > parameter.max ||
            find_parameter(algorithm_, name) != id)
            return;
        const std::uint32_t span = parameter.max - parameter.min;
        const std::uint32_t word =
            parameter.min +
            one_of({0U, span, up_to(span), static_cast<std::uint32_t>(random_.uniform() * span)});
        trial_.recording.steps.push_back({step::WriteParameter{name, parameter_text(parameter, word)}});
    }

    /// Adds a stretch of events with one mix of types, one pace and one round trip.
    void add_phase() {
        std::vector<EventType> mix;
        for (std::uint32_t kinds = 1 + random_.below(4); kinds > 0; --kinds) {
            mix.push_back(is_of_uet_
                              ? one_of({EventType::sack, EventType::sack, EventType::sack, EventType::trim,
                                        EventType::trim, EventType::tx, EventType::pull})
                              : one_of({EventType::tx, EventType::tx, EventType::cnp, EventType::cnp,
                                        EventType::rtt, EventType::rtt, EventType::ack, EventType::nack}));
        }
        const std::uint32_t pace = up_to(1'000'000);
        round_trip_ = one_of({5000U, 5000 + up_to(1'000'000), up_to(100'000'000)});
        merges_ = random_.chance(0.25);
        if (is_of_uet_) marked_share_ = one_of({0.0, 0.1, 0.5, 1.0});
        if (!trial_.wraps && random_.chance(0.15))
            now_ += 2ns * one_of({up_to(UINT32_MAX), 1U << 30, 1U << 31});
        if (writes_ && random_.chance(0.2)) write_parameter();
        for (std::uint32_t left = 1 + up_to(random_.chance(0.05) ? 3000 : 400); left > 0; --left) {
            // A trial across the wrap must fit well inside one turn of the clock.
            if (!trial_.wraps || now_ < 100ms) now_ += 2ns * random_.below(pace + 1);
            add_event(mix[random_.below(static_cast<std::uint32_t>(mix.size()))]);
        }
    }

    void add_event(EventType type) {
        const auto now = static_cast<cores::Timestamp>(to_nanoseconds(now_));
        cores::Event event = type == EventType::rtt ? reply(now) : cores::Event{.type = type};
        event.flow_tag = 1 + random_.below(flows_);
        event.timestamp = now;
        if (type != EventType::rtt) {
            event.count = merges_ ? 1 + up_to(UINT16_MAX - 1) : 1;
            event.first_timestamp = now - (event.count == 1 ? 0 : 2 * up_to(500'000));
        }
        if (type == EventType::tx) {
            event.bytes = event.count * one_of({4178U, 4178U, 1106U, 86U});
            sent_ += event.bytes;
            event.flags = cores::tx_flag::requestor | (random_.chance(0.3) ? cores::tx_flag::probe_sent : 0);
        }
        if (type == EventType::nack) event.subtype = static_cast<std::uint8_t>(1 + random_.below(3));
        if (is_of_uet(type)) add_uet_details(event);
        if (merges_ && random_.chance(0.1)) event.flags |= cores::tx_flag::overloaded;
        times_.push_back(now_);
        trial_.recording.steps.push_back({step::HandleEvent{now_, event}});
    }

    /// The pacer's context is that of a flow of its own, as on a NIC.
    void add_uet_details(cores::Event& event) {
        constexpr std::uint32_t pacer_tag = 0;
        constexpr std::uint32_t most_in_flight = 1U << 24;
        const auto some_packets = [&] { return static_cast<std::uint16_t>(up_to(UINT16_MAX)); };
        event.uet = {.in_flight = up_to(most_in_flight), .packet_bytes = usual_uet_packet};
        if (event.type == EventType::pull) {
            event.flow_tag = pacer_tag;
            event.bytes = random_.chance(0.3) ? 0 : up_to(most_in_flight);
            if (event.bytes != 0) event.uet.in_flight = 0;
            event.uet.arrived = some_packets();
            event.uet.marked = std::min(event.uet.arrived, some_packets());
            event.uet.trimmed = some_packets();
            return;
        }
        const std::uint32_t bytes =
            std::min(event.count * one_of({4150U, 4150U, 1088U, 65U}), most_in_flight);
        event.bytes = event.type == EventType::sack ? received_[event.flow_tag] += bytes : bytes;
        if (event.type == EventType::trim)
            event.subtype = one_of(
                {cores::trim_reason::trimmed, cores::trim_reason::last_hop, cores::trim_reason::timeout});
        const std::uint32_t rtt = (round_trip_ + up_to(round_trip_)) & ~1U;
        const bool is_timed = 1ns * rtt < cores::longest_timed_trip && random_.chance(0.9);
        event.first_timestamp = event.timestamp - (is_timed ? rtt : 0);
        event.flags = (is_timed ? cores::feedback_flag::timed : 0) |
                      (random_.chance(marked_share_) ? cores::feedback_flag::marked : 0);
        event.uet.entropy_bits = usual_entropy_bits;
        event.uet.entropy = static_cast<std::uint8_t>(random_.below(1U << usual_entropy_bits));
        event.uet.paths_wanted = static_cast<std::uint8_t>(random_.below(cores::most_paths + 1));
        event.uet.out_of_order = static_cast<std::uint16_t>(up_to(4095));
    }

    cores::Event reply(cores::Timestamp now) {
        const std::uint32_t rtt = (round_trip_ + (random_.chance(0.5) ? 0 : up_to(round_trip_))) & ~1U;
        if (trial_.recording.setup.probe == fabric::ProbeKind::rtt) {
            return {
                .type = EventType::rtt, .first_timestamp = now - rtt, .responder_timestamp = now - rtt / 2};
        }
        sent_ += one_of({0U, up_to(UINT32_MAX), up_to(1'000'000)});
        const cores::Telemetry telemetry{static_cast<std::uint16_t>(one_of({0U, up_to(UINT16_MAX)})), true,
                                         sent_, now - rtt / 2};
        return cores::event_of(telemetry.answer(random_.chance(0.1) ? 1 : 0));
    }

    const cores::Algorithm& algorithm_;
    Random random_;
    StressTrial trial_;
    bool is_of_uet_;
    double marked_share_ = 0;
    /// Each flow has the total of its SACKs, by its tag.
    std::map<std::uint32_t, std::uint32_t> received_;
    Time now_{};
    std::vector<Time> times_;
    std::uint32_t flows_ = 1;
    std::uint32_t round_trip_ = 0;
    std::uint32_t sent_ = 0;
    bool writes_ = false;
    bool merges_ = false;
};

}  // namespace

StressTrial StressTrial::draw(const Recording& base, const cores::Algorithm& algorithm, std::uint64_t seed,
                              std::uint64_t number, bool is_of_uet) {
    return TrialGenerator{base, algorithm, Random{seed, RandomStream::jobs, number}, is_of_uet}.run();
}

Recording StressTrial::without_wrap() const {
    Time last{};
    for (const ReplayStep& step : recording.steps) {
        if (const auto* handle = std::get_if<step::HandleEvent>(&step.action))
            last = std::max(last, handle->at);
    }
    const Time by = round_up(std::max(recording.setup.clock + last - both_wrap, Time{}) + 1ms, shift_unit);
    Recording earlier = recording;
    earlier.setup.clock -= by;
    for (ReplayStep& step : earlier.steps)
        TrialGenerator::shift(step, static_cast<cores::Timestamp>(-to_nanoseconds(by)), earlier.setup.probe);
    return earlier;
}

}  // namespace pcclab
