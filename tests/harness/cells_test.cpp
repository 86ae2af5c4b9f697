#include "results/cells.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace pcclab::test {
namespace {

TEST(AFigureInATable, KeepsFourDigitsOrAllItsWholeOnes) {
    EXPECT_EQ(cells::figure(1.23456), "1.235");
    EXPECT_EQ(cells::figure(999.94), "999.9");
    EXPECT_EQ(cells::figure(16'490.6), "16,491");
    EXPECT_EQ(cells::gbps(12'800), "12,800 Gb/s");
}

TEST(AFigureInATable, IsADashIfThereIsNone) {
    EXPECT_EQ(cells::figure(std::nullopt), "-");
    EXPECT_EQ(cells::figure(std::nan("")), "-");
}

}  // namespace
}  // namespace pcclab::test
