#include "pcclab_gtest.hpp"

namespace {

using namespace std::chrono_literals;

class Aimd : public pcclab::FirmwareTest {
protected:
    // The folder above this file's. An ELF file or a built-in name would do as well.
    Aimd() : FirmwareTest(std::filesystem::path{__FILE__}.parent_path() / "..") {}
};

TEST_F(Aimd, StartsAtLineRate) {
    EXPECT_EQ(tx().rate, line_rate);
}

TEST_F(Aimd, CutsByBetaForEachCnp) {
    set("beta", "0.5");
    EXPECT_EQ(cnp().gbps, 200);
    EXPECT_EQ(cnp(2).gbps, 50);
    EXPECT_EQ(counter("cuts"), 3);
    EXPECT_EQ(field("rate"), 1 << 27);
}

TEST_F(Aimd, RaisesOnceAPeriodEvenWhenTheClockWraps) {
    start_clock_at(4294967296ns - 15us);
    const double cut = cnp().gbps;
    wait(9us);
    EXPECT_EQ(tx().gbps, cut);
    wait(1us);
    EXPECT_NEAR(tx().gbps, cut + 0.2, 0.001);
    wait(4us);
    EXPECT_NEAR(tx().gbps, cut + 0.2, 0.001);
    wait(6us);
    EXPECT_NEAR(tx().gbps, cut + 0.4, 0.001);
}

}  // namespace
