// Feeds events to firmware on one emulated NIC. For your own, name its folder in place of "barre".
#include <pcclab_gtest.hpp>

class Barre : public pcclab::FirmwareTest {
protected:
    Barre() : FirmwareTest("barre") {}
};

TEST_F(Barre, CutsItsRateByBetaOnACnp) {
    set("beta", "0.5");
    const double before = tx().gbps;
    ASSERT_GT(before, 0);
    EXPECT_NEAR(cnp().gbps, before / 2, 0.01);
}
