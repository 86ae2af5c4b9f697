// The parts of the fabric, each on its own.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>

#include "engine/event_calendar.hpp"
#include "engine/inbox.hpp"
#include "link/packet_counts.hpp"
#include "nic/send_queue.hpp"
#include "routing/path.hpp"
#include "routing/route_balancer.hpp"
#include "support/named.hpp"
#include "switch/queue_meter.hpp"
#include "topology/generators.hpp"

namespace pcclab::fabric {
namespace {

TEST(FatTree, HasAlFaresCountsAndPaths) {
    const Wiring wiring{fat_tree({.hosts = 128}, 8)};
    EXPECT_EQ(wiring.topology().switches, 5 * 8 * 8 / 4);
    EXPECT_EQ(wiring.topology().links.size(), 3 * 128);
    for (NodeId node = 128; node < wiring.topology().nodes(); ++node) EXPECT_EQ(wiring.degree(node), 8);

    const Routes routes{wiring};
    EXPECT_EQ(routes.distance({0, 3}), 2);
    EXPECT_EQ(routes.distance({0, 4}), 4);
    EXPECT_EQ(routes.distance({0, 16}), 6);
    std::set<std::vector<PortId>> paths;
    for (std::uint64_t label = 0; label < 500; ++label) {
        paths.insert(routes.trace({0, 127}, [&](NodeId node, std::uint32_t count) {
            return ecmp_choice(ecmp_salt(1, node), {0, 127}, label, count);
        }));
    }
    EXPECT_EQ(paths.size(), 16);
}

TEST(Routes, AvoidWhatIsDown) {
    const Wiring wiring{leaf_spine({.hosts = 4}, 2, 2)};
    std::vector<bool> down(wiring.topology().links.size());
    down[6] = true;
    EXPECT_EQ(Routes{wiring}.next_hops(4, 3).size(), 2);
    EXPECT_EQ(Routes(wiring, down).next_hops(4, 3).size(), 1);
    down[7] = true;
    EXPECT_EQ(Routes(wiring, down).distance({0, 3}), std::nullopt);
}

TEST(Routes, ToLeavesWithTheSameNeighboursAreAllShortest) {
    const Wiring wiring{fat_tree({.hosts = 54}, 6)};
    std::vector<bool> down(wiring.topology().links.size());
    for (const std::size_t link : {55, 70, 120}) down[link] = true;
    const Routes routes{wiring, down};
    const auto is_up = [&](PortId port) { return !down[wiring.link_index(port)]; };
    for (Endpoint target = 0; target < wiring.endpoints(); ++target) {
        std::map<NodeId, int> distances{{wiring.node_of(target), 0}};
        for (int round = 0; round < 9; ++round) {
            for (PortId port = 0; port < wiring.ports(); ++port) {
                const auto peer = distances.find(wiring.peer_node(port));
                if (is_up(port) && peer != distances.end() && peer->second == round)
                    distances.emplace(wiring.node_of(port), round + 1);
            }
        }
        for (NodeId node = 54; node < wiring.topology().nodes(); ++node) {
            std::vector<LocalPort> nearer;
            for (PortId port = wiring.first_port(node); port < wiring.first_port(node + 1); ++port) {
                if (is_up(port) && distances.at(wiring.peer_node(port)) < distances.at(node))
                    nearer.push_back(static_cast<LocalPort>(port - wiring.first_port(node)));
            }
            EXPECT_TRUE(std::ranges::equal(routes.next_hops(node, target), nearer)) << node << ' ' << target;
        }
    }
}

TEST(Routes, GiveHpccsBandwidthDelayProduct) {
    // 4 us of delay and two payloads of 80 ns, at 100 Gb/s.
    const Wiring wiring{star({.hosts = 9, .link_rate = 100_Gbps})};
    EXPECT_EQ(largest_bandwidth_delay(Routes{wiring}, 1000_B), 52'000_B);
}

TEST(StaticRoutes, LetNoTwoFlowsOfAPermutationShareALink) {
    for (const Topology& topology : {leaf_spine({.hosts = 256}, 16, 16), fat_tree({.hosts = 128}, 8)}) {
        const Wiring wiring{topology};
        const Routes routes{wiring};
        for (std::uint64_t seed = 1; seed <= 3; ++seed) {
            std::vector<Endpoint> targets(topology.hosts);
            std::iota(targets.begin(), targets.end(), 0);
            Random{seed, RandomStream::jobs, 0}.shuffle(targets);
            std::vector<Demand> demands;
            for (Endpoint source = 0; source < topology.hosts; ++source) {
                demands.push_back({{source, targets[source]}, 1_MB});
            }

            std::vector<StaticRoute> chosen = balance_routes(routes, demands, seed);
            std::vector<int> users(wiring.ports());
            for (std::size_t i = 0; i < demands.size(); ++i) {
                for (const PortId port : routes.trace(demands[i].ends, [&](NodeId, std::uint32_t count) {
                         return take_choice(chosen[i].code, count);
                     })) {
                    ++users[port];
                }
            }
            EXPECT_EQ(std::ranges::count_if(users, [](int count) { return count > 1; }), 0)
                << topology.hosts << " hosts, seed " << seed;
        }
    }
}

/// The test runs for days, with ties, and with times that lie seconds, hours and for ever ahead.
TEST(EventCalendar, AgreesWithASearchOfAllSlots) {
    Random random{1, RandomStream::jobs, 0};
    std::vector<Time> times(13, never);
    EventCalendar calendar{times.size()};
    Time now{};
    for (int i = 0; i < 20'000; ++i) {
        const Time ahead = std::array<Time, 4>{1ns, 13s, 50s, 3000s}[random.below(4)] * random.below(6);
        const std::uint32_t slot =
            i % 2 == 0 ? random.below(13) : std::ranges::min_element(times) - times.begin();
        calendar.set(slot, times[slot] = random.below(9) == 0 ? never : now + ahead);
        const auto first = std::ranges::min_element(times);
        ASSERT_EQ(calendar.next_time(), *first);
        if (*first == never) continue;
        calendar.begin(now = *first);
        ASSERT_FALSE(calendar.has_one_before(now));
        ASSERT_TRUE(calendar.has_one_before(now + Time{1}));
        ASSERT_EQ(calendar.next_slot(), first - times.begin());
    }
    EXPECT_GT(now, 100'000s);
}

/// Returns a number of packets, and the time between them.
std::pair<std::uint32_t, Time> some_packets(Random& random, bool in_step) {
    if (in_step) return {4, 250ns};
    return {random.below(random.chance(0.1) ? 40 : 3), 10ns * (1 + random.below(9))};
}

/// The second start is just before the stamps wrap.
TEST(Inbox, GivesEveryPacketOnceByTimeThenPort) {
    constexpr std::uint32_t ports = 70;
    for (const Time origin : {Time{}, Time{1LL << 48} - 20us}) {
        Random random{1, RandomStream::jobs, 0};
        std::array outboxes{Outbox{1}, Outbox{1}};
        std::vector<Time> last(ports);
        Inbox inbox;
        Inbox::SortBuffer buffer;
        std::vector<std::pair<Time, std::uint32_t>> sent;
        std::vector<std::pair<Time, std::uint32_t>> received;
        for (Time start = origin; start < origin + 90us; start += 1us) {
            for (Outbox& outbox : outboxes) {
                outbox.swap_mailboxes();
                outbox.hand_over(0, outboxes[0], buffer.incoming);
            }
            for (const TimedPacket& timed : inbox.collect(buffer, {start, start + 1us, 1us})) {
                received.emplace_back(timed.arrival(start), timed.port());
            }
            // Ports send in reverse order and often in step, which is the worst case for the sort. Some links
            // are long.
            for (std::uint32_t port = ports; port-- > 0 && start < origin + 40us;) {
                const auto [count, step] = some_packets(random, start < origin + 10us);
                for (std::uint32_t i = 0; i < count; ++i) {
                    last[port] = std::max(last[port], start + (port % 10 == 0 ? 25us : 1us)) + step;
                    outboxes[random.below(2)].put({0, port}, last[port],
                                                  make_packet(PacketKind::data, {}, QpLabel{}, 0, 1));
                    sent.emplace_back(last[port], port);
                }
            }
            const Bytes in_flight =
                inbox.bytes_in_flight() + outboxes[0].bytes_in_flight() + outboxes[1].bytes_in_flight();
            ASSERT_EQ(in_flight.count(), sent.size() - received.size());
            outboxes[0].share_blocks_with(outboxes[1]);
        }
        std::ranges::sort(sent);
        EXPECT_EQ(received, sent);
    }
}

TEST(PacketKinds, AreTreatedAsTheirRowsSay) {
    for (const PacketKindRow& row : packet_kinds) {
        EXPECT_EQ(row_named(packet_kinds, row.name), &row_of(packet_kinds, row.value)) << row.name;
        EXPECT_EQ(is_request(row.value) + is_reply(row.value) + is_link_frame(row.value), 1) << row.name;
        EXPECT_EQ(is_ecn_capable(row.value), row.name == "data");
    }
    EXPECT_EQ(priority_for(PacketKind::ack, 5), 5);
    EXPECT_EQ(priority_for(PacketKind::cnp, 5), control_priority);
}

TEST(PacketCounts, AddUpMemberByMember) {
    PacketCounts total{.data = 1, .timeouts = 2};
    total += {.data = 10, .cnp = 5, .timeouts = 20};
    EXPECT_EQ(std::tuple(total.data, total.hops, total.cnp, total.timeouts), std::tuple(11, 0, 5, 22));
}

TEST(WorkingSet, FollowsTheSmallBlocksThatAreAllocatedInItsScope) {
    struct alignas(cache_line) Line {
        char first;
    };
    WorkingSet set;
    const TrackedVector<Line> outside(1);
    const WorkingSet::Scope scope{set};
    const TrackedVector<Line> large(1000);
    TrackedVector<Line> growing(1);
    growing.reserve(2);
    EXPECT_THAT(set.lines(), testing::ElementsAre(growing.data(), growing.data() + 1));
}

TEST(Folders, IncludeOnlyThoseBelowThem) {
    const std::vector<std::string> layers{"topology", "analysis", "routing", "flow",   "link",   "engine",
                                          "device",   "nic",      "switch",  "server", "fabric", "kernel"};
    const std::filesystem::path root = PCCLAB_SOURCE_DIR "/fabric-model";
    const auto layer_of = [&](const std::filesystem::path& file) {
        return std::ranges::find(layers, file.begin()->string()) - layers.begin();
    };
    for (const auto& entry : std::filesystem::recursive_directory_iterator{root}) {
        const std::filesystem::path file = entry.path().lexically_relative(root);
        if (file.extension() != ".hpp" && file.extension() != ".cpp") continue;
        ASSERT_LT(layer_of(file), std::ssize(layers)) << file << " is in a folder that has no layer";
        std::ifstream text{entry.path()};
        for (std::string line; std::getline(text, line);) {
            constexpr std::string_view prefix = "#include \"";
            if (!line.starts_with(prefix)) continue;
            const std::string header = line.substr(prefix.size(), line.rfind('"') - prefix.size());
            if (!exists(root / header)) continue;
            EXPECT_LE(layer_of(header), layer_of(file)) << file << " includes " << header;
        }
    }
}

TEST(QueueMeter, WeighsDepthsByTime) {
    QueueMeter meter;
    meter.change(0ms, 100_KB);
    meter.change(98ms, 800_KB);
    meter.change(99500us, 100_KB);
    EXPECT_DOUBLE_EQ(meter.mean(100ms), 0.98 * 100e3 + 0.015 * 900e3 + 0.005 * 1e6);
    EXPECT_EQ(meter.max(), 1_MB);
    EXPECT_NEAR(static_cast<double>(meter.percentile(0.99, 100ms).count()), 900e3, 9e3);
    EXPECT_NEAR(static_cast<double>(meter.percentile(0.5, 100ms).count()), 100e3, 1e3);
}

TEST(SendQueue, RepeatsTheRightPacketsOfTheRightMessages) {
    SendQueue queue;
    const auto take = [&] {
        const SendQueue::Segment segment = queue.take(1000_B);
        return std::tuple{segment.psn, segment.payload.count(), segment.repeated};
    };
    queue.post(2500_B, 1000_B);
    queue.post(1200_B, 1000_B);
    for (int i = 0; i < 5; ++i) take();
    queue.repeat(2, 1);
    EXPECT_EQ(take(), std::tuple(2, 500, true));
    EXPECT_FALSE(queue.has_work());

    EXPECT_EQ(queue.acknowledge(4), 1);
    queue.go_back();
    EXPECT_EQ(take(), std::tuple(4, 200, true));
    EXPECT_EQ(queue.acknowledge(5), 1);
    EXPECT_TRUE(queue.is_drained());
}

}  // namespace
}  // namespace pcclab::fabric
