// The built-in algorithms, fed events by hand with no fabric.
#include <gtest/gtest.h>

#include "runtime/instance.hpp"
#include "support/simulation.hpp"

namespace pcclab::cores {
namespace {

/// One flow on a 400 Gb/s port. Its clock starts just short of the wrap, so every test crosses it.
class Flow {
public:
    Flow(const std::string& name, const std::map<std::string, std::uint32_t>& parameters)
        : instance_(test::start_builtin(name, parameters), 0, 100'000) {}

    void wait(std::uint32_t ns) { now_ += ns; }
    CcResult send(std::uint32_t bytes = 8356, std::uint8_t flags = 0) {
        return raise({.flags = flags, .bytes = bytes});
    }
    void cnp(std::uint32_t merged = 1) { raise({.type = EventType::cnp, .count = merged}); }
    void reply(std::uint32_t rtt) { raise({.type = EventType::rtt}, rtt); }
    double gbps() const { return 400.0 * last_.rate / line_rate_units; }

    /// Each is a burst after just over `rtt`.
    void run_periods(int count, std::uint32_t rtt = 10'000) {
        for (int i = 0; i < count; ++i) {
            wait(rtt + 2);
            send();
        }
    }

private:
    CcResult raise(Event event, std::uint32_t age = 0) {
        event.timestamp = now_;
        event.first_timestamp = now_ - age;
        return last_ = instance_.handle(event, context_).result;
    }

    Instance instance_;
    Context context_{};
    Timestamp now_ = UINT32_MAX - 5000;
    CcResult last_;
};

constexpr double one_unit = 400.0 / line_rate_units;

Flow barre_at_100(std::map<std::string, std::uint32_t> parameters = {}) {
    parameters.try_emplace("start_rate", 100'000);
    Flow flow{"barre", parameters};
    flow.send(0);
    return flow;
}

TEST(Barre, CutsOnceBetweenTwoTxEvents) {
    for (const std::uint32_t per_cnp : {0, 1}) {
        Flow flow = barre_at_100({{"per_cnp_decrease", per_cnp}});
        flow.cnp();
        flow.cnp(9);
        EXPECT_NEAR(flow.gbps(), 99, 0.01);
        flow.send();
        flow.cnp();
        EXPECT_NEAR(flow.gbps(), per_cnp != 0 ? 98.01 : 99, 0.01);
    }
}

TEST(Barre, CutsASmallRateAsExactlyAsALargeOne) {
    Flow flow = barre_at_100({{"start_rate", 98}, {"min_rate", 1}});
    for (int i = 0; i < 100; ++i) {
        flow.send();
        flow.cnp();
    }
    EXPECT_NEAR(flow.gbps(), 0.098 * std::pow(0.99, 100), one_unit);
}

/// What one CNP leaves of the rate, after bursts of 8 KiB that were `gap` ns apart.
double left_after_a_cnp(std::map<std::string, std::uint32_t> parameters, std::uint32_t gap, int bursts,
                        std::uint32_t rtt) {
    parameters.try_emplace("start_rate", 400'000);
    Flow flow = barre_at_100(parameters);
    flow.reply(rtt);
    for (int i = 0; i < bursts; ++i) {
        flow.wait(gap);
        flow.send(8192);
    }
    flow.cnp();
    return flow.gbps() / 400;
}

TEST(Barre, CutsASlowFlowHarder) {
    // 8 KiB each 119 us is slow_rate, 550 Mb/s.
    EXPECT_NEAR(left_after_a_cnp({{"max_excess", 0}}, 119'000, 12, 5000), 0.98, 0.0005);
    EXPECT_NEAR(left_after_a_cnp({{"max_excess", 0}}, 1'000'000, 12, 5000), 0.96, 0.0001);
    EXPECT_NEAR(left_after_a_cnp({{"max_excess", 0}, {"slow_rate", 0}}, 1'000'000, 12, 5000), 0.99, 0.0001);
}

TEST(Barre, CutsFromNearThePaceOfAFlowThatIsHeldBack) {
    // 8 KiB each 200 us is 0.328 Gb/s.
    EXPECT_NEAR(400 * left_after_a_cnp({{"slow_rate", 0}}, 200'000, 12, 400'000), 32 * 0.32768 * 0.99, 0.01);
}

TEST(Barre, DoesNotTakeAnIdleFlowForASlowOne) {
    EXPECT_NEAR(left_after_a_cnp({}, 10'000'000, 1, 400'000), 0.99, 0.001);
    EXPECT_NEAR(left_after_a_cnp({}, 10'000'000, 20, 5000), 0.96, 0.001);
}

TEST(Barre, RisesByAlphaOnlyAfterACleanPeriod) {
    Flow flow = barre_at_100();
    flow.cnp();
    const double cut = flow.gbps();
    flow.run_periods(1);
    EXPECT_EQ(flow.gbps(), cut);
    flow.run_periods(10);
    EXPECT_NEAR(flow.gbps(), cut + 10 * 0.010, one_unit);
}

TEST(Barre, TakesLargeStepsAfterMoreThanKCleanPeriods) {
    for (const std::uint32_t enabled : {0, 1}) {
        Flow flow = barre_at_100({{"fast_threshold", 5}, {"fast_increase", enabled}});
        flow.run_periods(10);
        EXPECT_NEAR(flow.gbps(), 100 + 6 * 0.010 + 4 * (enabled != 0 ? 0.4 : 0.010), one_unit);
    }
}

TEST(Barre, DualLockMakesASlowFlowEarnEachStepInBytes) {
    for (const std::uint32_t enabled : {0, 1}) {
        Flow flow = barre_at_100({{"dual_lock", enabled}});
        for (int i = 0; i < 4; ++i) {
            flow.wait(50'000);
            flow.send(4178);
        }
        EXPECT_NEAR(flow.gbps(), 100 + (enabled != 0 ? 2 : 20) * 0.010, one_unit);
    }
}

/// 100 Gb/s for 1.5 base round trips of 10 us is 187,500 bytes. The latest round trip does not count.
Flow throttled_barre(const std::map<std::string, std::uint32_t>& parameters = {}) {
    Flow flow = barre_at_100(parameters);
    flow.reply(10'000);
    flow.reply(300'000);
    flow.send(0, tx_flag::probe_sent);
    flow.send(187'000);
    EXPECT_EQ(flow.gbps(), 100);
    flow.send(1000);
    EXPECT_EQ(flow.gbps(), 25);
    flow.wait(20'000);
    return flow;
}

TEST(Barre, ThrottlesToAQuarterUntilItsProbeIsAnswered) {
    Flow flow = throttled_barre();
    flow.cnp();
    EXPECT_NEAR(flow.gbps(), 99.0 / 4, 0.01);
    flow.reply(90'000);
    EXPECT_NEAR(flow.gbps(), 99.0 / 4, 0.01) << "that answered an earlier probe";
    flow.reply(20'000);
    EXPECT_NEAR(flow.gbps(), 99, 0.01);
}

TEST(Barre, ThrottlesUntilACnpUnderTheListingsRule) {
    Flow flow = throttled_barre({{"lift_on_reply", 0}});
    flow.reply(20'000);
    EXPECT_EQ(flow.gbps(), 25);
    flow.cnp();
    EXPECT_NEAR(flow.gbps(), 99, 0.01);
}

TEST(Barre, TakesSilenceWithoutCnpsForALostProbe) {
    for (const bool is_marked : {false, true}) {
        Flow flow = throttled_barre();
        if (is_marked) flow.cnp();
        flow.wait(5 * 300'000);
        flow.send(1'000'000);
        EXPECT_NEAR(flow.gbps(), is_marked ? 99.0 / 4 : 100, 0.01);
    }
}

TEST(Barre, DoesNotAwaitAProbeThatWasAnsweredDuringItsBurst) {
    Flow flow = barre_at_100();
    flow.wait(4000);
    flow.reply(4000);
    flow.wait(1000);
    flow.send(65'536, tx_flag::probe_sent);
    flow.send(1'000'000);
    EXPECT_NEAR(flow.gbps(), 100, 0.05);
}

TEST(Barre, ScalesAlphaByTheBaseRtt) {
    Flow flow = barre_at_100();
    flow.reply(6000);
    flow.reply(9000);
    flow.reply(6000);
    flow.run_periods(10, 6000);
    EXPECT_NEAR(flow.gbps(), 100 + 10 * 0.030, one_unit);

    // The path explains a tenth of these periods, so a tenth of the extra 20 Mb/s counts.
    flow.run_periods(10, 60'000);
    EXPECT_NEAR(flow.gbps(), 100 + 10 * 0.030 + 10 * 0.012, 2 * one_unit);
}

TEST(Barre, AsksAgainForALostProbe) {
    Flow flow = barre_at_100();
    EXPECT_TRUE(flow.send().wants_probe);
    EXPECT_FALSE(flow.send(8356, tx_flag::probe_sent).wants_probe);
    EXPECT_FALSE(flow.send().wants_probe);
    flow.wait(50'000);
    EXPECT_TRUE(flow.send().wants_probe);
}

/// NVIDIA's defaults with no byte counter, in floating point and with real timers that tick each microsecond.
struct TimedDcqcn {
    void cnp() {
        cnp_for_alpha = age >= 0;
        cnp_for_cut = true;
        age = std::max(age, 0);
    }

    void tick() {
        constexpr double g = 1019.0 / 1024;
        if (age < 0) return;
        alpha = g * alpha + (std::exchange(cnp_for_alpha, false) ? 1 - g : 0);
        if (++since_increase == 300) {
            target = std::min(400.0, target + (stage == 0 ? 0 : (stage == 1 ? 0.005 : 0.05)));
            rate = (rate + target) / 2;
            ++stage;
            since_increase = 0;
        }
        if (++age % 4 == 0 && std::exchange(cnp_for_cut, false)) {
            if (stage != 0) target = rate;
            rate = std::max(1.0, rate * (1 - alpha / 2));
            stage = since_increase = 0;
        }
    }

    double rate = 400;
    double target = 400;
    double alpha = 1023.0 / 1024;
    int age = -1;
    int stage = 0;
    int since_increase = 0;
    bool cnp_for_alpha = false;
    bool cnp_for_cut = false;
};

TEST(Dcqcn, CatchesUpToWhereRealTimersWouldBe) {
    Random random{1, RandomStream::jobs, 0};
    for (int trial = 0; trial < 20; ++trial) {
        Flow flow{"dcqcn", {{"rpg_byte_reset", 0}, {"rpg_min_rate", 1000}}};
        TimedDcqcn model;
        for (int step = 0; step < 100; ++step) {
            const std::uint32_t gap = 1 + random.below(random.chance(0.2) ? 2000 : 10);
            flow.wait(gap * 1000);
            for (std::uint32_t i = 0; i < gap; ++i) model.tick();
            if (random.chance(0.1)) {
                flow.cnp();
                model.cnp();
            } else {
                flow.send();
            }
            ASSERT_NEAR(flow.gbps(), model.rate, 2 * one_unit + model.rate * 1e-4)
                << "trial " << trial << ", step " << step;
        }
    }
}

TEST(Dcqcn, CutsAtOnceUnderThePapersRule) {
    Flow flow{"dcqcn",
              {{"rate_reduce_monitor_period", 0},
               {"initial_alpha_value", 1024},
               {"clamp_tgt_rate", 1},
               {"rpg_time_reset", 55}}};
    flow.cnp();
    EXPECT_EQ(flow.gbps(), 200);
    flow.cnp();
    EXPECT_EQ(flow.gbps(), 100);
    flow.wait(55'000);
    flow.send();
    EXPECT_EQ(flow.gbps(), 150);
}

TEST(Dcqcn, NeverCutsMoreThanItsFactorAllows) {
    Flow flow{"dcqcn", {{"rate_reduce_monitor_period", 0}, {"rpg_min_dec_fac", 90}}};
    flow.cnp();
    EXPECT_NEAR(flow.gbps(), 360, one_unit);
}

TEST(Dcqcn, ReleasesASlowFlowWhenItsTimerWouldHave) {
    // At the floor of 1 Mb/s the next burst is 67 ms off, but fast recovery comes in 300 us.
    Flow flow{"dcqcn", {{"rate_reduce_monitor_period", 0}}};
    for (int i = 0; i < 40; ++i) flow.cnp();
    flow.send(8192);
    EXPECT_NEAR(8192 * 8 / flow.gbps(), 300'000, 1000);
}

}  // namespace
}  // namespace pcclab::cores
