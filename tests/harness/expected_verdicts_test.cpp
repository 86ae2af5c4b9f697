#include "validation/expected_verdicts.hpp"

#include <gmock/gmock.h>

#include "support/simulation.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

Verdict verdict_on(const Claim& claim) {
    const ExpectedVerdicts expected{R"([check]
gain = { verdict = "same direction", band = [15, 40] }
[misses]
queue = { verdict = "known miss", band = [0, 50] })"};
    return expected.compare(claim.claim == "queue" ? "misses" : "check", {claim})[0].claim.verdict;
}

TEST(ExpectedVerdicts, HoldAPapersRowToItsVerdictAndItsBand) {
    EXPECT_EQ(verdict_on(graded("gain", 12, 30, "")), Verdict::same_direction);
    EXPECT_EQ(verdict_on(graded("gain", 12, 41, "")), Verdict::fail);
    EXPECT_EQ(verdict_on(graded("gain", 12, 15.5, "")), Verdict::fail) << "it is now reproduced";
    EXPECT_EQ(verdict_on(graded("gain", 12, NAN, "")), Verdict::fail);
    EXPECT_EQ(verdict_on(graded("another", 12, 12, "")), Verdict::fail) << "nothing is committed";
}

TEST(ExpectedVerdicts, ExcuseAMissOnlyWhileItsCauseIsShown) {
    const auto queue = [](double value) { return within("queue", "", "", value, {90, 110}); };
    EXPECT_EQ(verdict_on(excused(queue(40), queue(100), "")), Verdict::known_miss);
    EXPECT_EQ(verdict_on(excused(queue(40), queue(60), "")), Verdict::fail);
    EXPECT_EQ(verdict_on(excused(queue(60), queue(100), "")), Verdict::fail);
}

TEST(ExpectedVerdicts, FailALineThatHasNoRow) {
    const auto rows =
        ExpectedVerdicts{"[check]\ngone = { verdict = 'measured', band = [0, 1] }"}.compare("check", {});
    ASSERT_EQ(rows.size(), 1);
    EXPECT_EQ(rows[0].claim.verdict, Verdict::fail);
    EXPECT_THAT(
        test::complaint([] { ExpectedVerdicts{"[check]\nrow = { verdict = 'FAILED', band = [0, 1] }"}; }),
        testing::HasSubstr("verdicts.toml:2"));
}

}  // namespace
}  // namespace pcclab::validation
