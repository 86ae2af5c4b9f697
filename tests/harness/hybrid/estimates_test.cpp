// The statistics on which the hybrid back end decides.
#include <gmock/gmock.h>

#include "backend/hybrid/pooled_usage.hpp"
#include "backend/hybrid/rate_history.hpp"
#include "backend/hybrid/repeat_fit.hpp"
#include "backend/hybrid/transient.hpp"

namespace pcclab::test {
namespace {

/// `sample_at` gives each sample's time in microseconds, its share and its rate, from its index.
RepeatFit fit_of(int count, const std::function<std::array<double, 3>(double)>& sample_at) {
    RepeatSamples samples;
    for (int index = 0; index < count; ++index) {
        const auto [microseconds, share, pacing] = sample_at(index);
        samples.push_back(std::make_shared<RepeatSample>(
            RepeatSample{from_seconds(microseconds * 1e-6), 50e-6, share, pacing}));
    }
    return RepeatFit{samples};
}

TEST(ARepeatFit, FindsHowTheSpeedFollowsTheShareAndNeverPassesTheLink) {
    const RepeatFit fit = fit_of(8, [](double index) {
        const double share = std::fmod(index, 2) == 0 ? 0.2 : 0.4;
        return std::array{25 / share, share, 1.0};
    });
    Random random{1, RandomStream::draws, 0};
    const SpeedLine speed = fit.draw(random).speed;
    EXPECT_NEAR(speed.at(0.3), 0.6, 1e-6);
    EXPECT_EQ(speed.at(1), 1);
    EXPECT_TRUE(fit.covers(0.3));
    EXPECT_FALSE(fit.covers(0.6));
}

TEST(ARepeatFit, LeavesOutTheWarmUp) {
    const RepeatFit fit = fit_of(12, [](double index) {
        return std::array{index < 3 ? 300.0 : 100.0, 1.0, 1.0};
    });
    EXPECT_NEAR(fit.mean_speed(), 0.5, 1e-9);
    EXPECT_TRUE(fit.is_settled(0.015, 1000));
}

TEST(ARepeatFit, IsNotSettledWhileItsTimesOrRatesMayCreep) {
    const auto settles = [](double time_step, double rate_step, double rate_noise) {
        return fit_of(8,
                      [&](double index) {
                          return std::array{100 + time_step * index, 1.0,
                                            100 - rate_step * index + rate_noise * std::fmod(index, 2)};
                      })
            .is_settled(0.015, 1000);
    };
    EXPECT_TRUE(settles(0, 0, 0));
    EXPECT_FALSE(settles(0.2, 0, 0));
    EXPECT_FALSE(settles(0, 1, 0));
    EXPECT_FALSE(settles(0, 0, 10));
}

std::optional<double> steady_speed(int intervals,
                                   const std::function<RateHistory::Interval(double)>& interval_at,
                                   double cycle = 0) {
    RateHistory history{std::array{cycle}, 20us, true};
    for (int index = 0; index < intervals; ++index) history.add(std::array{interval_at(index)});
    const auto speeds = history.steady_speeds(100ms, 0.025);
    return speeds ? std::optional{speeds->at(0)} : std::nullopt;
}

TEST(ARepeatFit, IsNotSettledWhileTheCnpsOfLevelRunsStillFall) {
    for (const double fall : {0.0, 0.005}) {
        RepeatSamples samples;
        for (int run = 0; run < 64; ++run) {
            samples.push_back(
                std::make_shared<const RepeatSample>(RepeatSample{.duration = 100us,
                                                                  .least_s = 90e-6,
                                                                  .share = 1,
                                                                  .pacing = 1e11,
                                                                  .cnps = 1 + 0.1 * (run % 2) - fall * run}));
        }
        EXPECT_EQ(RepeatFit{samples}.is_settled(0.015, 1000), fall == 0);
    }
}

/// One figure has the given course, and the others are level. All have a noise of 2%.
Transient transient_of(int runs, Transient::Figure figure, const std::function<double(double)>& course,
                       std::uint64_t seed = 1) {
    Random random{seed, RandomStream::draws, 0};
    Transient transient;
    for (int run = 0; run < runs; ++run) {
        Transient::Figures sample;
        for (double& value : sample) value = 1 + 0.02 * random.normal();
        sample[figure] *= course(run);
        transient.add(sample);
    }
    return transient;
}

TEST(ATransient, SeesAnyFigureCreepByFarLessThanItsNoiseInARun) {
    const auto falling = [](double run) { return 1 + 4 * std::exp(-run / 1000); };
    for (const auto figure : {Transient::time, Transient::pacing, Transient::cnps, Transient::queue_area}) {
        for (const std::uint64_t seed : {1, 2, 3}) {
            EXPECT_TRUE(transient_of(512, figure, falling, seed).creeps(0.015, 100'000));
            EXPECT_FALSE(transient_of(512, figure, falling, seed).creeps(0.015, 10));
            EXPECT_FALSE(transient_of(16'384, figure, falling, seed).creeps(0.015, 100'000));
        }
    }
}

TEST(ATransient, DoesNotTakeNoiseOrZerosForACreep) {
    for (const std::uint64_t seed : {1, 2, 3}) {
        EXPECT_FALSE(transient_of(
                         256, Transient::cnps, [](double) { return 0; }, seed)
                         .creeps(0.015, 3000));
    }
}

TEST(ATransient, RemembersAnExcursionOfTheTimeUntilItIsAmongTheFirstQuarterOfTheSamples) {
    const auto course = [](double run) { return run >= 50 && run < 70 ? 2 : 1; };
    EXPECT_FALSE(transient_of(48, Transient::time, course).wanders(0.015, 3000));
    EXPECT_TRUE(transient_of(160, Transient::time, course).wanders(0.015, 3000));
    EXPECT_FALSE(transient_of(160, Transient::time, course).wanders(0.015, 2));
    EXPECT_FALSE(transient_of(320, Transient::time, course).wanders(0.015, 3000));
}

TEST(ATransient, IsComparedWithAYoungerOneAtThatOnesAge) {
    const auto falling = [](double run) { return 100 / (10 + run); };
    const Transient old = transient_of(1024, Transient::cnps, falling);
    const Transient young = transient_of(32, Transient::cnps, falling, 2);
    EXPECT_EQ(old.octaves_ahead_of(young), 5);
    EXPECT_TRUE(old.was_like(young));
    EXPECT_FALSE(
        old.was_like(transient_of(32, Transient::cnps, [&](double run) { return 2 * falling(run); })));
    EXPECT_TRUE(old.has_kept_time_since(young, 0.015));
    EXPECT_FALSE(transient_of(1024, Transient::time, [](double run) {
                     return run < 200 ? 1 : 1.05;
                 }).has_kept_time_since(young, 0.015));
}

TEST(PooledUsage, PutsQueuesAndCnpsWhereTheBorrowersLinksAreOverloaded) {
    // Two uplinks carry half of the bytes each. In the sample the first was overloaded, and had the marks.
    LinkUse use;
    use.payload = 1;
    use.links = {{.port = 0, .bytes = 0.5}, {.port = 1, .bytes = 0.5}};
    Usage sample{std::vector(2, CountRow(Usage::first_tick)), CountRow(Usage::first_counter)};
    sample.links[0][Usage::sent] = sample.links[1][Usage::sent] = 0.5;
    sample.links[0][Usage::excess] = 0.5 * 0.25;
    sample.links[0][Usage::queue_area] = 100;
    sample.links[0][Usage::marks] = 10;
    sample.links[1][Usage::queue_area] = 1;
    sample.servers[Usage::cnps] = 4;

    const Usage worse = spread_over_links(pool_links(sample, use), use, std::array{0.0F, 0.5F});
    EXPECT_DOUBLE_EQ(worse.links[0][Usage::queue_area], 1);
    EXPECT_DOUBLE_EQ(worse.links[1][Usage::queue_area], 200);
    EXPECT_DOUBLE_EQ(worse.links[1][Usage::sent], 0.5);
    EXPECT_DOUBLE_EQ(worse.servers[Usage::cnps], 8);
    EXPECT_EQ(spread_over_links(pool_links(sample, use), use, std::array{0.0F, 0.0F}).servers[Usage::cnps],
              0);
}

TEST(ARateHistory, GivesTheMeanOfASawtoothAndNothingWhileAnythingCreeps) {
    using Interval = RateHistory::Interval;
    const auto sawtooth = [](double index) {
        return Interval{1e9 + 4e7 * std::fmod(index, 2), 1e10, 0, 2e9, 2e9};
    };
    EXPECT_EQ(steady_speed(48, sawtooth), 1.02e9);
    EXPECT_FALSE(steady_speed(35, sawtooth));
    EXPECT_FALSE(steady_speed(48, sawtooth, 1e7));
    EXPECT_FALSE(steady_speed(48, [](double index) {
        return Interval{1e9 + 1e6 * index, 1e10, 0, 2e9, 2e9};
    }));
    EXPECT_FALSE(steady_speed(48, [](double index) {
        return Interval{1e9, 1e10 - 2e7 * index, 0, 2e9, 2e9};
    }));
    EXPECT_FALSE(steady_speed(48, [](double) { return Interval{1e9, 1e10, 1e8, 2e9, 2e9}; }));
    EXPECT_FALSE(steady_speed(48, [](double) { return Interval{1e9, 1e10, 0, 5e8, 5e8}; }));
    EXPECT_TRUE(steady_speed(48, [](double) { return Interval{1e9, 1e10, 0, 5e8, 2e9}; }));
}

}  // namespace
}  // namespace pcclab::test
