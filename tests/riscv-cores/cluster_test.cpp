// A NIC's event queue and cores, and what they make of firmware that faults.
#include "cluster/cluster.hpp"

#include <gmock/gmock.h>

#include "runtime/fault.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::cores {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Admission = Dispatcher::Admission;

Dispatcher with_flows(std::uint32_t capacity, int flows) {
    Dispatcher dispatcher{capacity};
    for (int i = 0; i < flows; ++i) dispatcher.add_flow();
    return dispatcher;
}

TEST(Dispatcher, MergesWaitingEventsOfOneTypeAndFlow) {
    Dispatcher queue = with_flows(8, 1);
    EXPECT_EQ(queue.offer(0, {.timestamp = 10, .first_timestamp = 10, .count = 2, .bytes = 100}),
              Admission::queued);
    EXPECT_EQ(queue.offer(0, {.type = EventType::cnp}), Admission::queued);
    EXPECT_EQ(
        queue.offer(
            0,
            {.flags = tx_flag::probe_sent, .timestamp = 30, .first_timestamp = 30, .count = 1, .bytes = 50}),
        Admission::merged);
    EXPECT_EQ(queue.offer(0, {.type = EventType::rtt}), Admission::queued);
    EXPECT_EQ(queue.offer(0, {.type = EventType::rtt}), Admission::queued);

    const Event merged = queue.take()->event;
    EXPECT_EQ(std::tuple(merged.first_timestamp, merged.timestamp, merged.count, merged.bytes, merged.flags),
              std::tuple(10, 30, 3, 150, tx_flag::probe_sent));
    EXPECT_EQ(queue.offer(0, {}), Admission::queued);
}

TEST(Dispatcher, DropsWhenFullButStillMerges) {
    Dispatcher queue = with_flows(2, 3);
    queue.offer(0, {});
    queue.offer(1, {});
    EXPECT_EQ(queue.offer(2, {}), Admission::dropped);
    EXPECT_EQ(queue.offer(1, {}), Admission::merged);
}

TEST(Dispatcher, RunsOneEventOfAFlowAtATime) {
    Dispatcher queue = with_flows(8, 2);
    queue.offer(0, {});
    queue.offer(0, {.type = EventType::cnp});
    queue.offer(1, {});
    EXPECT_EQ(queue.take()->flow, 0);
    EXPECT_EQ(queue.take()->flow, 1);
    EXPECT_FALSE(queue.take());
    queue.release(0);
    EXPECT_EQ(queue.take()->event.type, EventType::cnp);
}

TEST(Cluster, HoldsAResultAndItsCoreForTheHandlersTime) {
    Cluster cluster{{.cores = 2, .clock = 1000_MHz, .event_cycles = 100}, test::start_builtin("line-rate")};
    for (FlowId flow = 0; flow < 3; ++flow) EXPECT_FALSE(cluster.raise(Time{}, cluster.add_flow(), {}));
    const Time each = 1ns * (100 + cluster.instance().nic_state().cycles / 2);
    for (const auto& [flow, end] : {std::pair{0, each}, {1, each}, {2, 2 * each}}) {
        EXPECT_EQ(cluster.next_completion(), end);
        EXPECT_EQ(cluster.complete().flow, flow);
    }
    EXPECT_EQ(cluster.busy_time(1s), 3 * each);
    EXPECT_EQ(cluster.saturated_time(1s), each);
}

TEST(Cluster, AnswersAtOnceWhenIdeal) {
    Cluster cluster{{.ideal = true}, test::start_builtin("line-rate")};
    EXPECT_EQ(cluster.raise(Time{}, cluster.add_flow(), {}).value().rate, line_rate_units);
    EXPECT_EQ(cluster.next_completion(), never);
}

std::string fault_of(const std::string& handler, const std::string& declarations = {}) {
    Instance instance{test::start_source(test::firmware_source(handler, declarations)), 0, 100'000};
    Context context{};
    try {
        instance.handle({.type = EventType::cnp}, context);
    } catch (const FirmwareFault& fault) {
        return fault.what();
    }
    return "no fault";
}

TEST(Faults, NameTheFunctionTheLineAndTheEvent) {
    const auto names_the_place =
        AllOf(HasSubstr("doca_pcc_dev_user_algo()"), HasSubstr("probe.c:100"), HasSubstr("CNP event"));
    EXPECT_THAT(fault_of("for (;;) {}"), AllOf(HasSubstr("endless loop"), names_the_place));
    EXPECT_THAT(fault_of("results->rate = *(volatile int*)0x7000000;"),
                AllOf(HasSubstr("read at address 0x7000000"), names_the_place));
    EXPECT_THAT(fault_of("__asm__ volatile(\".word 0\");"),
                AllOf(HasSubstr("illegal instruction"), names_the_place));
    EXPECT_THAT(fault_of("((volatile uint32_t*)context)[12] = 1;"),
                AllOf(HasSubstr("byte 48 of the flow's context"), names_the_place));
    EXPECT_THAT(fault_of("volatile char big[9000]; big[0] = 1; results->rate = big[0];"),
                HasSubstr("stack overflow"));
}

TEST(Faults, AreTracedThroughInlinedFunctions) {
    EXPECT_THAT(
        fault_of("poke();", "#line 7\nstatic inline void poke(void) { *(volatile int*)0x7000000 = 1; }"),
        testing::ContainsRegex(
            "in poke\\(\\) at .*probe.c:7.*inlined into doca_pcc_dev_user_algo\\(\\) at .*probe.c:100"));
}

TEST(Images, ThatAreDamagedAreRefusedOrRunWithinBounds) {
    const std::string sound = test::start_builtin("line-rate")->image().file;
    EXPECT_THAT(test::complaint([&] { Image::load(sound.substr(0, 600), "cut.elf"); }),
                HasSubstr("cut.elf: the file is cut short"));
    EXPECT_THAT(test::complaint([&] { Image::load(read_file("/bin/sh"), "sh"); }),
                HasSubstr("not for 64-bit, little-endian RISC-V"));

    Random random{1, RandomStream::jobs, 0};
    int refused = 0;
    for (int i = 0; i < 300; ++i) {
        std::string file = sound;
        for (int flips = 0; flips < 3; ++flips) {
            file[random.below(i % 2 == 0 ? 420 : 3000)] = static_cast<char>(random.next());
        }
        try {
            Context context{};
            Instance{std::make_shared<Firmware>(std::make_shared<Image>(Image::load(file, "x")),
                                                std::array{400_Gbps}),
                     0, 1000}
                .handle({}, context);
        } catch (const InputError&) {
            ++refused;
        } catch (const FirmwareFault&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace pcclab::cores
