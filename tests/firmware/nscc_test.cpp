// NSCC in fixed point beside its law in floating point, and the path policies.
#include <gmock/gmock.h>

#include <set>

#include "runtime/instance.hpp"
#include "support/simulation.hpp"

namespace pcclab::cores {
namespace {

constexpr double nscc_packet = 4150;

/// One flow of the built-in firmware, on a 400 Gb/s port.
class UetFlow {
public:
    explicit UetFlow(const std::map<std::string, std::uint32_t>& parameters)
        : nic_(test::start_builtin("nscc", parameters), 0, 10'000) {}

    CcResult take(Event event, std::uint32_t rtt, bool is_marked) {
        event.flow_tag = 7;
        event.timestamp = now;
        event.first_timestamp = now - rtt;
        event.flags = (rtt != 0 ? feedback_flag::timed : 0) | (is_marked ? feedback_flag::marked : 0);
        event.uet.packet_bytes = static_cast<std::uint16_t>(nscc_packet);
        event.uet.entropy_bits = 4;
        return nic_.handle(event, context_).result;
    }

    /// Returns the paths that it chooses after a SACK for this entropy value.
    std::vector<int> paths_after(std::uint8_t entropy, bool is_marked, std::uint8_t wanted) {
        const CcResult result = take(
            {.type = EventType::sack, .uet = {.entropy = entropy, .paths_wanted = wanted}}, 0, is_marked);
        return {result.chosen_paths().begin(), result.chosen_paths().end()};
    }

    /// The clock wraps during a test. Its steps of 128 ns leave a send time exact.
    Timestamp now = 0xffe00000;

private:
    Instance nic_;
    Context context_{};
};

/// The sender's law as Ultra Ethernet's public simulator has it. Times are in ns, from the flow's start.
struct NsccLaw {
    double most() const { return 1.5 * 50 * base_rtt; }
    void clamp() { window = std::clamp(window, nscc_packet, most()); }

    bool quick_adapt(double now, bool is_marked, double delay, double in_flight) {
        bool is_done = ignored < to_ignore && is_marked;
        if (!is_done && now > period_end) {
            is_done = period_end != 0 && (is_armed || delay > 4 * target) && achieved < most() / 8;
            if (is_done) {
                window = std::max(achieved, nscc_packet);
                to_ignore = in_flight;
                ignored = 0;
                is_armed = false;
                ++quick_adapts;
            }
            achieved = 0;
            period_end = now + base_rtt + target;
        }
        if (is_done) pending = since_adjust = 0;
        return is_done;
    }

    void increase(double bytes, double delay) {
        clean = delay < 1000 ? clean + bytes : 0;
        is_fast = delay < 1000 && (is_fast || clean > window);
        if (is_fast) window += 0.25 * a * bytes;
        if (!is_fast) pending += 4 * 4086 * a / 12'000 * bytes * (target - delay);
    }

    void decrease(double now) {
        is_fast = false;
        clean = 0;
        if (mean_delay <= target || now - last_cut <= base_rtt) return;
        window *= std::max(0.5, 1 - 0.8 * (mean_delay - target) / mean_delay);
        last_cut = now;
        ++cuts;
    }

    void on_sack(double now, double bytes, double sample, bool is_marked, double in_flight) {
        for (double* total : {&achieved, &since_adjust, &ignored}) *total += bytes;
        const double delay = sample - base_rtt;
        mean_delay += 0.0125 * ((!is_marked && delay > target ? base_rtt / 4 : delay) - mean_delay);
        if (quick_adapt(now, is_marked, delay, in_flight)) return;
        if (!is_marked && delay < target) increase(bytes, delay);
        if (!is_marked && delay >= target) pending += 5 * 4086 * a * bytes;
        if (is_marked && delay >= target) decrease(now);
        clamp();
        if (since_adjust <= 8 * nscc_packet && now - last_adjust <= rtt) return;
        window += pending / window;
        if (now - last_adjust > rtt) {
            window += 0.15 * 4086 * a;
            last_adjust = now;
        }
        pending = since_adjust = 0;
        clamp();
    }

    void on_trim(double now, double in_flight) {
        ignored += nscc_packet;
        mean_delay += 0.0125 * (rtt - mean_delay);
        is_armed = true;
        if (!quick_adapt(now, true, 0, in_flight + nscc_packet)) window -= nscc_packet;
        clamp();
    }

    const double rtt = 12'800;
    const double target = 9600;
    const double a = 50 * rtt / 150'000;
    double base_rtt = rtt;
    double window = most();
    double mean_delay = 0, pending = 0, since_adjust = 0, last_adjust = 0, last_cut = 0, clean = 0;
    double achieved = 0, period_end = 0, ignored = 0, to_ignore = 0;
    bool is_fast = false, is_armed = false;
    int cuts = 0, quick_adapts = 0;
};

TEST(Nscc, FollowsItsLawInFloatingPoint) {
    UetFlow flow{{{"rtt", 12'800}, {"target", 9600}}};
    NsccLaw law;
    Random random{1, RandomStream::jobs, 0};
    double now = 0;
    std::uint32_t received = 0;
    for (int i = 0; i < 6000; ++i) {
        // The phases are an idle path, a short queue, a long one, and heavy loss.
        const int phase = i / 300 % 4;
        const std::uint32_t sample =
            12'800 + 128 * std::array{random.below(7), random.below(100), 90 + random.below(200),
                                      random.below(400)}[phase];
        const std::uint32_t step = i == 0 ? sample : 128 * (1 + random.below(phase == 3 ? 60 : 12));
        now += step;
        flow.now += step;
        const bool is_marked = random.chance(std::array{0.0, 0.2, 0.8, 1.0}[phase]);
        Event event{.type = EventType::sack, .uet = {.in_flight = 128 * random.below(1000)}};
        if (phase == 3 && random.chance(0.7)) {
            event = {
                .type = EventType::trim, .subtype = trim_reason::trimmed, .bytes = 4150, .uet = event.uet};
            law.on_trim(now, event.uet.in_flight);
        } else {
            const std::uint32_t bytes = 4096 * (1 + random.below(4));
            event.bytes = received += bytes;
            law.on_sack(now, bytes, sample, is_marked, event.uet.in_flight);
        }
        ASSERT_NEAR(flow.take(event, sample, is_marked).window, law.window, 0.01 * law.window) << i;
    }
    EXPECT_GT(law.cuts, 20);
    EXPECT_GT(law.quick_adapts, 5);
}

TEST(PathPolicies, ObliviousVisitsEachValueOnceInARound) {
    UetFlow flow{{{"paths", 1}}};
    std::set<int> seen;
    for (int i = 0; i < 2; ++i)
        std::ranges::copy(flow.paths_after(3, true, 8), std::inserter(seen, seen.end()));
    EXPECT_EQ(seen.size(), 16);
}

TEST(PathPolicies, BitmapSkipsAMarkedValueForOneRound) {
    UetFlow flow{{{"paths", 2}}};
    flow.paths_after(3, true, 0);
    std::vector<int> chosen;
    for (int i = 0; i < 8; ++i) std::ranges::copy(flow.paths_after(0, false, 4), std::back_inserter(chosen));
    EXPECT_EQ(std::count(chosen.begin(), chosen.begin() + 15, 3), 0);
    EXPECT_EQ(std::count(chosen.begin() + 15, chosen.begin() + 31, 3), 1);
}

TEST(PathPolicies, RepsUsesCleanValuesAgainAndKeepsToThemAfterATimeout) {
    UetFlow flow{{{"paths", 3}}};
    flow.paths_after(5, false, 0);
    flow.paths_after(6, true, 0);
    EXPECT_THAT(flow.paths_after(9, false, 2), testing::ElementsAre(5, 9));
    flow.take({.type = EventType::trim, .subtype = trim_reason::timeout, .bytes = 4150}, 0, false);
    EXPECT_THAT(flow.paths_after(6, true, 4), testing::ElementsAre(5, 9, 5, 9));
}

}  // namespace
}  // namespace pcclab::cores
