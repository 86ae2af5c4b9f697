#include <gtest/gtest.h>

#include "support/random.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

TEST(Quantities, AreReadInEveryUsualSpelling) {
    EXPECT_EQ(parse_quantity<Time>("0.0005ms"), 500ns);
    EXPECT_EQ(parse_quantity<Time>(" 1.5 µs "), 1500ns);
    EXPECT_EQ(parse_quantity<Time>("2.5e-05ms"), 25ns);
    EXPECT_EQ(parse_quantity<Bytes>("2GiB"), Bytes{2147483648});
    EXPECT_EQ(parse_quantity<Bytes>("64kb"), Bytes{64000});
    EXPECT_EQ(parse_quantity<Bytes>("4096"), Bytes{4096});
    EXPECT_EQ(parse_quantity<Rate>("50Mb/s"), 50_Mbps);
    EXPECT_EQ(parse_quantity<Rate>("50GB/s"), 400_Gbps);
    EXPECT_EQ(parse_quantity<Rate>("400gbps"), 400_Gbps);
    EXPECT_EQ(parse_quantity<Frequency>("1.8GHz"), 1800_MHz);
}

TEST(Quantities, AreRefusedWhenTheyCouldBeMisread) {
    for (const char* text : {"5", "-1us", "1,5us", "us", "", "1e30s", "5 parsecs", "1..2us", "nan"}) {
        EXPECT_EQ(parse_quantity<Time>(text), std::nullopt) << text;
    }
    EXPECT_EQ(parse_quantity<Rate>("400"), std::nullopt);
}

TEST(Quantities, SurviveBeingWrittenAndReadBack) {
    Random random{1, RandomStream::jobs, 0};
    for (int i = 0; i < 2000; ++i) {
        const auto count =
            static_cast<std::int64_t>(random.next() >> (15 + random.below(48))) * (i % 2 == 0 ? 1 : 1000);
        ASSERT_EQ(parse_quantity<Time>(exact_text(Time{count})), Time{count});
        ASSERT_EQ(parse_quantity<Bytes>(exact_text(Bytes{count})), Bytes{count});
    }
}

TEST(Period, GivesTheSerialisationTimeOfAFullFrame) {
    EXPECT_EQ(Period{400_Gbps} * 4178, Time{83'560});
    EXPECT_EQ(Period{1800_MHz} * 720, Time{400'000});
}

TEST(Text, LosesWhatATerminalWouldObey) {
    EXPECT_EQ(printable("a\x1b[2Jb\xff µs\n"), "a?[2Jb? µs\n");
    EXPECT_EQ(printable("\xc2\x9b"), "??");
}

TEST(Text, SuggestsTheNearestWordOrListsThem) {
    EXPECT_EQ(suggest("coers", {"clock", "cores"}), "did you mean 'cores'?");
    EXPECT_EQ(suggest("banana", {"clock", "cores"}), "use one of clock, cores");
}

}  // namespace
}  // namespace pcclab
