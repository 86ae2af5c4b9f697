// Objects as bytes, and the table that packs its idle entries.
#include "state/state.hpp"

#include <gtest/gtest.h>

#include <map>

#include "fabric/partition.hpp"
#include "state/packing_table.hpp"
#include "support/simulation.hpp"

namespace pcclab::test {
namespace {

struct ListedSample {
    bool operator==(const ListedSample&) const = default;

    std::vector<std::int64_t> signed_numbers;
    std::array<std::uint64_t, 3> numbers{};
    std::optional<Time> time;
    std::map<std::string, std::variant<double, Bytes>> named;
    std::vector<bool> flags;
};

TEST(AState, GivesBackEveryValueAndRefusesEveryShorterInput) {
    ListedSample written{{0, -1, 64, INT64_MIN, INT64_MAX, INT64_MAX - 1},
                         {0, 127, UINT64_MAX},
                         never,
                         {{"a", 0.1}, {"", 3_KB}},
                         {true, false}};
    const std::string bytes = packed(written);
    ListedSample read{{7}, {1, 2, 3}, std::nullopt, {{"b", 1.0}}};
    unpack(bytes, read);
    EXPECT_TRUE(read == written);
    for (std::size_t size = 0; size < bytes.size(); ++size)
        EXPECT_THROW(unpack(bytes.substr(0, size), read), DamagedState) << size;
    EXPECT_THROW(unpack(bytes + 'x', read), DamagedState);
}

TEST(AState, KeepsWhatIsSharedAndMapsNamesToTheReadersObjects) {
    const std::array<int, 2> objects{};
    std::array<Names, 2> names;
    names[0].add(objects[0]);
    names[1].add(objects[1]);
    const auto shared = std::make_shared<int>(5);
    std::tuple<std::shared_ptr<int>, std::shared_ptr<int>, const int*> written{shared, shared,
                                                                               objects.data()};
    decltype(written) read;
    unpack(packed(written, names.data()), read, &names[1]);
    EXPECT_EQ(*std::get<0>(read), 5);
    EXPECT_EQ(std::get<0>(read), std::get<1>(read));
    EXPECT_EQ(std::get<2>(read), &objects[1]);
    EXPECT_THROW(packed(written), std::logic_error);
}

TEST(APackingTable, HoldsTheValuesOfAVectorWhateverIsPacked) {
    PackingTable<std::vector<int>> table;
    std::vector<std::vector<int>> plain;
    Random random{1, RandomStream::draws, 0};
    for (int step = 0; step < 20'000; ++step) {
        if (plain.empty() || random.chance(0.05)) plain.push_back(table.push_back({step}));
        const std::uint32_t index = random.below(table.size());
        ASSERT_EQ(std::as_const(table)[index], plain[index]);
        if (random.chance(0.3)) (table[index] = plain[index] = {step, -step}).shrink_to_fit();
        if (random.chance(0.5)) table.tidy();
        if (random.chance(0.001)) unpack(packed(table), table);
    }
}

TEST(ThePartition, KeepsLeavesWithTheirHostsAndDealsOutTheSpines) {
    const Scenario scenario = scenario_from(
        "topology = { kind = 'leaf-spine', hosts = 128, hosts_per_leaf = 4, spines = 6 }\njob = [{ kind = "
        "'incast', size = 1 }]");
    const std::vector<std::uint32_t> owners = fabric::partition_devices(*scenario.wiring, 3);
    for (std::size_t host = 0; host < 128; ++host) EXPECT_EQ(owners[host], owners[128 + host / 4]) << host;
    for (std::uint32_t process = 0; process < 3; ++process) {
        EXPECT_NEAR(std::count(owners.begin(), owners.begin() + 128, process), 128 / 3.0, 3);
        EXPECT_NEAR(std::count(owners.end() - 6, owners.end(), process), 2, 1);
    }
}

}  // namespace
}  // namespace pcclab::test
