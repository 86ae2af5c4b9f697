// One stream of events and handlers' durations goes to the C++ cluster and to the SystemVerilog dispatcher.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "cluster/cluster.hpp"
#include "rtl/rtl_dispatcher.hpp"
#include "support/random.hpp"
#include "support/simulation.hpp"

namespace pcclab::cores {
namespace {

using Cycle = std::int64_t;

struct EventLoad {
    const char* name;
    std::uint32_t cores;
    std::uint32_t capacity;
    std::uint32_t flows;
    std::uint32_t events;
    /// The gap between events and a handler's duration are drawn evenly from up to these many cycles.
    std::uint32_t gap;
    std::uint32_t duration;
    /// If this is set, no two events or ends of handlers fall in one cycle.
    bool spaced = false;
};

struct Arrival {
    Cycle at;
    /// An arrival with no task is a restart of the firmware.
    std::optional<Dispatcher::Task> task;
};

std::vector<Arrival> arrivals_of(const EventLoad& load, Random& random) {
    std::vector<Arrival> arrivals;
    Cycle at = 0;
    const auto any = [&] { return static_cast<std::uint32_t>(random.next()); };
    for (std::uint32_t i = 0; i < load.events; ++i) {
        // Now and then a lull lets the queue drain.
        at += (load.spaced ? 1 : 0) + random.below(random.chance(0.001) ? 50 * load.duration : load.gap + 1);
        Event event{.type = event_types[random.below(index_of(EventType::sack))],
                    .subtype = static_cast<std::uint8_t>(any()),
                    .port = static_cast<std::uint8_t>(random.below(2)),
                    .flags = static_cast<std::uint8_t>(any() & random.next() & ~tx_flag::overloaded),
                    .count = 1 + random.below(8),
                    .bytes = random.below(9000)};
        for (std::uint32_t* field :
             {&event.flow_tag, &event.qp_number, &event.timestamp, &event.first_timestamp, &event.psn,
              &event.first_psn, &event.responder_timestamp}) {
            *field = any();
        }
        arrivals.push_back({at, Dispatcher::Task{random.below(load.flows), event}});
        if (i == load.events * 3 / 4) arrivals.push_back({++at});
    }
    return arrivals;
}

/// Stands in for firmware. It logs each event as a handler sees it, and takes as long as it is told to.
struct LoggingEngine final : Engine {
    CallOutcome run(const Call& call, Memory memory, Environment& /*environment*/) const override {
        const auto& words = memory.view<std::uint32_t[11]>(call.arguments[1]);
        log.push_back(fmt::format("{}: core {} starts on {:08x}, attr {:x}", now, nic->core,
                                  fmt::join(words, " "), memory.view<std::uint32_t>(call.arguments[2])));
        return {.work = {1, duration()}};
    }

    void attach(const std::shared_ptr<LoggingEngine>& self, Instance& instance) {
        nic = &instance.nic_state();
        instance.use_engine([self](const Firmware& /*firmware*/) { return self; });
    }

    Cycle now = 0;
    const NicState* nic = nullptr;
    std::function<std::uint32_t()> duration;
    mutable std::vector<std::string> log;
};

class DispatcherBench : public testing::TestWithParam<EventLoad> {
protected:
    std::vector<std::string> run_cluster() {
        Cluster cluster{
            {.cores = load.cores, .clock = 1000_MHz, .event_cycles = 0, .event_queue = load.capacity},
            firmware};
        for (std::uint32_t flow = 0; flow < load.flows; ++flow) cluster.add_flow();
        const auto recorder = std::make_shared<LoggingEngine>();
        recorder->attach(recorder, cluster.instance());
        std::set<Cycle> taken;
        for (const Arrival& arrival : arrivals) taken.insert(arrival.at);
        recorder->duration = [&] {
            std::uint32_t duration = 1 + random.below(load.duration);
            while (load.spaced && !taken.insert(recorder->now + duration).second) ++duration;
            return durations.emplace_back(duration);
        };
        const auto complete_until = [&](Time time) {
            while (cluster.next_completion() <= time) {
                recorder->now = cluster.next_completion() / 1ns;
                const std::size_t place = recorder->log.size();
                const FlowId flow = cluster.complete().flow;
                recorder->log.insert(recorder->log.begin() + place,
                                     fmt::format("{}: flow {} ends", recorder->now, flow));
            }
        };

        for (const auto& [at, task] : arrivals) {
            complete_until(1ns * at);
            recorder->now = at;
            const ClusterStats before = cluster.stats();
            task ? void(cluster.raise(1ns * at, task->flow, task->event)) : cluster.start(1ns * at, firmware);
            if (cluster.stats().merged != before.merged)
                recorder->log.push_back(fmt::format("{}: merged", at));
            if (cluster.stats().dropped != before.dropped)
                recorder->log.push_back(fmt::format("{}: dropped", at));
        }
        complete_until(never - 1ns);
        stats = cluster.stats();
        return recorder->log;
    }

    /// The dispatcher does one thing a cycle. When several fall together, the cores' time waits for it.
    std::vector<std::string> run_rtl() {
        RtlDispatcher dispatcher{load.cores, load.capacity};
        Instance instance{firmware, 0, 1};
        const auto recorder = std::make_shared<LoggingEngine>();
        recorder->attach(recorder, instance);
        std::size_t started = 0;
        recorder->duration = [&] { return durations.at(started++); };

        std::map<std::uint32_t, Cycle> ends;
        const auto finished = [&] {
            std::uint32_t cores = 0;
            for (const auto& [core, end] : ends) cores |= std::uint32_t{end <= recorder->now} << core;
            return cores;
        };
        auto next = arrivals.begin();
        const auto is_due = [&] { return next != arrivals.end() && next->at == recorder->now; };
        for (Cycle& now = recorder->now; next != arrivals.end() || !ends.empty(); ++clocks) {
            if (is_due() && !next->task && finished() == 0) {
                dispatcher.reset();
                ends.clear();
                ++next;
            } else {
                const auto [admission, release, start] =
                    dispatcher.clock(finished(), is_due() && next->task ? &*next->task : nullptr);
                next += admission.has_value();
                if (admission == Dispatcher::Admission::merged)
                    recorder->log.push_back(fmt::format("{}: merged", now));
                if (admission == Dispatcher::Admission::dropped)
                    recorder->log.push_back(fmt::format("{}: dropped", now));
                if (release) {
                    ends.erase(release->core);
                    recorder->log.push_back(fmt::format("{}: flow {} ends", now, release->flow));
                }
                if (start) {
                    Context context{};
                    instance.nic_state().core = start->core;
                    ends[start->core] = now + instance.handle(start->task.event, context).work.cycles;
                }
            }
            if (!is_due() && finished() == 0) ++now;
        }
        cycles = recorder->now;
        return recorder->log;
    }

    const EventLoad load = GetParam();
    const std::shared_ptr<const Firmware> firmware = test::start_builtin("line-rate");
    Random random{load.events, RandomStream::jobs, load.cores};
    const std::vector<Arrival> arrivals = arrivals_of(load, random);
    /// The handlers' durations, in the order in which they start.
    std::vector<std::uint32_t> durations;
    ClusterStats stats;
    /// These count the dispatcher's clocks and the cores' cycles.
    Cycle clocks = 0;
    Cycle cycles = 0;
};

TEST_P(DispatcherBench, GivesTheClustersOrderMergesDropsAndTimes) {
    const std::vector<std::string> expected = run_cluster();
    const std::vector<std::string> seen = run_rtl();
    for (std::size_t i = 0; i < std::min(expected.size(), seen.size()); ++i)
        ASSERT_EQ(seen[i], expected[i]) << "line " << i;
    EXPECT_EQ(seen.size(), expected.size());
    EXPECT_EQ(clocks == cycles, load.spaced);
    EXPECT_GT(stats.merged, 0);
    EXPECT_GT(stats.dropped, 0);
}

INSTANTIATE_TEST_SUITE_P(Loads, DispatcherBench,
                         testing::Values(EventLoad{"OneCoreAndOnePlace", 1, 1, 2, 2000, 3, 6},
                                         EventLoad{"MoreCoresThanFlows", 8, 9, 3, 3000, 3, 16},
                                         EventLoad{"ManyEndTogether", 16, 33, 40, 4000, 1, 24},
                                         EventLoad{"TheDefaultsOverloaded", 4, 1024, 900, 6000, 1, 16},
                                         EventLoad{"CycleForCycle", 4, 16, 10, 3000, 6, 48, true},
                                         EventLoad{"CycleForCycleOnThreeCores", 3, 7, 30, 3000, 8, 30, true}),
                         [](const auto& load) { return load.param.name; });

TEST(UetEvents, MergeIntoTheLastWithTheCountsOfAll) {
    Dispatcher queue{4};
    queue.add_flow();
    for (const std::uint8_t entropy : {1, 2}) {
        queue.offer(0, {.type = EventType::sack, .bytes = 1000U * entropy, .uet = {.entropy = entropy}});
        queue.offer(0, {.type = EventType::trim, .bytes = 1000U * entropy});
    }
    const Event sack = queue.take()->event;
    queue.release(0);
    EXPECT_EQ(std::tuple(sack.count, sack.bytes, sack.uet.entropy), std::tuple(2, 2000, 2));
    EXPECT_EQ(queue.take()->event.bytes, 3000);
}

TEST(RtlDispatcher, StopsMergedCountsAtTheSameCeiling) {
    const Dispatcher::Task task{0, {.count = 400'000'000, .bytes = 900'000'000}};
    Dispatcher queue{4};
    queue.add_flow();
    RtlDispatcher dispatcher{1, 4};
    dispatcher.clock(0, &task);
    for (int i = 0; i < 3; ++i) {
        queue.offer(task.flow, task.event);
        dispatcher.clock(0, &task);
    }
    const Event expected = queue.take()->event;
    const Event seen = dispatcher.clock(1, nullptr).start.value().task.event;
    EXPECT_EQ(std::pair(seen.count, seen.bytes), std::pair(expected.count, expected.bytes));
    EXPECT_EQ(seen.count, 1 << 30);
}

TEST(RtlDispatcher, StopsAtABrokenAssertion) {
    RtlDispatcher dispatcher{2, 4};
    testing::internal::CaptureStdout();
    EXPECT_THROW(dispatcher.clock(0b10, nullptr), std::logic_error);
    EXPECT_NE(testing::internal::GetCapturedStdout().find("OnlyBusyCoresFinish"), std::string::npos);
}

}  // namespace
}  // namespace pcclab::cores
