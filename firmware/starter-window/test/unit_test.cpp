#include "pcclab_gtest.hpp"

namespace {

using namespace std::chrono_literals;

class Aimd : public pcclab::FirmwareTest {
protected:
    // The folder above this file's. An ELF file or a built-in name would do as well.
    Aimd() : FirmwareTest(std::filesystem::path{__FILE__}.parent_path() / "..") {}
};

TEST_F(Aimd, CutsOnceARoundTrip) {
    set("beta", "0.5");
    const std::int64_t first = sack(0, 10us, "in_flight=95850").window;
    EXPECT_EQ(first, 100000);
    EXPECT_EQ(trim(10us).window, 50000);
    wait(9us);
    EXPECT_EQ(trim(10us).window, 50000);
    wait(2us);
    EXPECT_EQ(trim(10us).window, 25000);
    EXPECT_EQ(counter("cuts"), 2);
}

TEST_F(Aimd, AddsAStepForEachWindowOfBytes) {
    sack(0, 10us, "in_flight=123850");
    EXPECT_EQ(sack(128000, 10us).window, 128000 + 4096);
}

TEST_F(Aimd, UsesACleanPathAgain) {
    EXPECT_EQ(sack(0, 10us, "entropy=37 paths_wanted=1").paths, std::vector{37});
}

}  // namespace
